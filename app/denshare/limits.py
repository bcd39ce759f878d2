"""Sizes past which input is refused."""

MAX_COLUMNS = 8
MAX_CENTER_TERMS = 500

# With these, a density over eight columns and every variance stay inside floating point.
MAX_MAGNITUDE = 1e30
MIN_SPREAD = 1e-30
