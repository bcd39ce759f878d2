"""Sizes past which input is refused."""

MAX_COLUMNS = 8
MAX_CENTER_TERMS = 500

# With these, a density over eight columns and every variance stay inside floating point.
MAX_MAGNITUDE = 1e30
MIN_SPREAD = 1e-30

MAX_BODY_BYTES = 256 * 2**20
MAX_CENTER_BYTES = 4 * 2**20  # several times the largest center that the limits above allow
MAX_VERSION = 2**31 - 1
FETCH_SECONDS = 10.0
