"""Whether limits suit new healthy rows: CLSI EP28's count, and a test of position and spread."""
