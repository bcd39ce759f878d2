"""Sizes past which input is refused."""

MAX_COLUMNS = 8
MAX_PANEL_COLUMNS = 200
MAX_GROUPS = 200
MAX_TABLE_COLUMNS = MAX_PANEL_COLUMNS + 8  # with those that hold the groups
MAX_CENTER_TERMS = 500
MAX_CELL_POINTS = 400
MAX_CENTERS = 10
MAX_TARGET_ROWS = 100_000
MAX_ROUTINE_ROWS = 1_000_000
MIN_EPSILON, MAX_EPSILON = 0.01, 20

# With these, a density over eight columns and every variance stay inside floating point.
MAX_MAGNITUDE = 1e30
MIN_SPREAD = 1e-30

# The service's own. The library takes as many source rows and points as memory holds.
MAX_SOURCE_ROWS = 10_000_000
MAX_BATCH_POINTS = 1_000_000
MAX_FIT_BYTES = 256 * 2**20
MAX_BODY_BYTES = 64 * 2**20
MAX_CENTER_BYTES = 48 * 2**20  # a panel of 200 by 200 has 15 MiB, or 40 if every cell has the most points
MAX_OPTION_VALUES = 6_000_000  # in a JSON body, beside its rows; the largest panel has nearly as many
MAX_VERSION = 2**31 - 1
MAX_PAGE = 1000
MAX_PAGE_BYTES = 4 * 2**20  # of verifications; one that is larger has a page to itself

# A file is read whole, with the columns that are not used. A workbook's cells cost far more to read than others.
MAX_FILE_ROWS = MAX_SOURCE_ROWS
MAX_FILE_COLUMNS = 2000
MAX_FILE_CELLS = 100_000_000
# A long table's records have a cell for every test, so a large one must fill some share of them.
MAX_SPARSE_CELLS, MAX_CELLS_A_RESULT = 25_000_000, 25
MAX_UNPACKED_BYTES = 2**30
MAX_SHEET_CELLS = 10_000_000
MAX_WORKBOOK_BYTES = 256 * 2**20

# For each kind of work in each serving process: jobs that run or wait, and the bodies that they hold.
MAX_JOBS = 32
MAX_HELD_BYTES = 2**30

WORK_SECONDS = 300
UPLOAD_SECONDS = 300
FETCH_SECONDS = 10.0
