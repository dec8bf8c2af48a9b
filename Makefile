# The version in .python-version if it is installed, and otherwise python3.
# That one is looked up in /, because pyenv fails in a directory whose .python-version it lacks.
PRINT_EXECUTABLE := -c "import sys; print(sys.executable)"
PYTHON ?= $(shell python$$(cat .python-version) $(PRINT_EXECUTABLE) 2>/dev/null || (cd / && python3 $(PRINT_EXECUTABLE)))
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraints requirements.txt
export UV_PYTHON_DOWNLOADS := never
# The test processes already fill the cores.
test test-site: export OPENBLAS_NUM_THREADS := 1

.PHONY: report book test lint test-site calibrate benchmark pins

report: .venv/installed
	$(BIN)/omics-book run your_study -p dataset airway -o _build/airway

book: .venv/installed
	$(BIN)/omics-book build

test: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist worksteal --ignore tests/site

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check omics_lib omics_book tests benchmarks calibration
	$(BIN)/ruff format --check --line-length 96 notebooks book # the width of the book's column
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Needs Chromium on the PATH.
test-site: book .venv/installed-dev
	$(BIN)/pytest -n 2 --dist worksteal tests/site

calibrate: .venv/installed-dev
	$(BIN)/python -m calibration

# Needs the R peers that docs/speed.md lists.
benchmark: .venv/installed-dev
	$(INSTALL) gseapy
	$(BIN)/python -m benchmarks

pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python $(BIN)/python --python-version $$(cat .python-version) \
		--no-annotate --extra dev --extra dask --custom-compile-command "make pins" pyproject.toml -o requirements.txt

$(BIN)/uv:
	"$(PYTHON)" -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: pyproject.toml requirements.txt | $(BIN)/uv
	$(INSTALL) -e .
	touch $@

.venv/installed-dev: pyproject.toml requirements.txt | $(BIN)/uv
	$(INSTALL) -e ".[dev,dask]"
	touch $@ .venv/installed
