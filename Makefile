# Needs only Python 3.11+ and make. Everything is installed into .uv/, .venv/ and .lowest/.
PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin

# Many containers set this. uv compiles nothing either, so every process would compile scipy and the rest anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-lowest lint install install-dev

run: install
	$(BIN)/denshare demo

# The packaging tests call uv. Three processes fill two cores, since tests often wait; each gets one BLAS thread.
test: install-dev
	PATH="$(CURDIR)/.uv/bin:$$PATH" OMP_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist worksteal

# The file tests again, at the lowest version of each dependency that pyproject.toml allows. The tools are the lock's.
test-lowest: $(UV)
	$(UV) venv --quiet --clear --python $(PYTHON) .lowest
	$(UV) pip install --quiet --python .lowest --resolution lowest-direct --editable .
	$(UV) export --quiet --frozen --only-dev --no-hashes | grep -E '^(hypothesis|openpyxl|pandas|psutil|pytest.*|ucumvert)==' \
		| $(UV) pip install --quiet --python .lowest --requirements -
	OMP_NUM_THREADS=1 .lowest/bin/pytest -n 2 tests/tables tests/api/test_files.py --ignore tests/tables/test_neighbours.py

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(UV)
	$(UV) sync --quiet --frozen --inexact --python $(PYTHON) --no-dev

install-dev: $(UV)
	$(UV) sync --quiet --frozen --inexact --python $(PYTHON)

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/python -m pip install --quiet --disable-pip-version-check 'uv>=0.14,<0.15'
