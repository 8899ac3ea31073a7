PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST ?= $(VENV)-lowest

.PHONY: example test test-lowest lint benchmark slurm

example: $(VENV)/.installed
	$(BIN)/prstool run configs/example.toml

test: $(VENV)/.developing
	$(BIN)/pytest -n auto --maxprocesses 4

# The readers, and one run of every method from end to end.
test-lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/python -W ignore -c "import pandas_plink"
	NUMBA_CACHE_DIR=$(LOWEST)/numba $(LOWEST)/bin/pytest -n auto --maxprocesses 4 \
		tests/io tests/cli/test_score.py tests/ld/test_prscs.py tests/ld/test_sources.py \
		tests/pipeline/test_run.py::test_each_method_and_the_stack_predict_the_test_people

lint: $(VENV)/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# About half an hour and 20 GB of disk; docs/benchmarks.md explains the tables.
benchmark: $(VENV)/.installed
	for size in small genome extremes; do $(BIN)/python -m benchmarks.speed $$size || exit; done
	$(BIN)/python -m benchmarks.traits
	$(BIN)/python -m benchmarks.traits --caches --methods bridge
	$(BIN)/python -m benchmarks.traits --no-people

# Needs root, and Debian's slurm-wlm and munge.
slurm: $(VENV)/.developing
	PATH="$(abspath $(BIN)):$$PATH" tests/slurm.sh

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.developing: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

# The oldest releases that pyproject.toml allows, beside pandas-plink, which needs numpy 1.
$(LOWEST)/.installed: $(VENV)/.developing
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --requirements pyproject.toml \
		--extra pandas-plink --extra bgen --extra vcf --extra hdf5 --extra liftover
	$(BIN)/uv pip install --quiet --python $(LOWEST) hypothesis pytest pytest-xdist
	touch $@
