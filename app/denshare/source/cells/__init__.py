"""The log of all that was measured of a column, and the one regression on it."""
