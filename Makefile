PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv-lowest

.PHONY: demo docs test test-lowest

demo: .venv/core-installed
	$(BIN)/contextures demo --overwrite

docs: .venv/dev-installed
	$(BIN)/mkdocs build --strict

test: docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --ignore=tests/test_every_kind.py
	$(MAKE) test-lowest

# Numba's cache holds the code of one version, so these versions get a cache of their own.
test-lowest: $(LOWEST)/installed
	OMP_NUM_THREADS=1 NUMBA_CACHE_DIR=$(LOWEST)/numba $(LOWEST)/bin/pytest -q -n 2 \
		tests/test_every_kind.py tests/prepare/test_patterns.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/dev-installed: pyproject.toml constraints-dev.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints-dev.txt -e ".[dev,pretrained,distributed]"
	touch $@

$(LOWEST)/installed: pyproject.toml constraints-dev.txt scripts/lowest_versions.py
	$(PYTHON) -m venv --clear $(LOWEST)
	$(PYTHON) scripts/lowest_versions.py >$(LOWEST)/lowest.txt
	$(LOWEST)/bin/pip install -q --no-compile -c constraints-dev.txt -c $(LOWEST)/lowest.txt \
		-e ".[pretrained,distributed]" hypothesis openpyxl pytest pytest-xdist
	touch $@
