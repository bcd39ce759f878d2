"""Everything that is stored or sent, and no algorithms."""
