PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv-lowest
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

# Many tests start a process, which would otherwise compile all that it imports once more.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo docs lint quick suite test test-lowest

demo: .venv/core-installed
	$(BIN)/contextures demo --overwrite

docs: .venv/dev-installed
	$(BIN)/mkdocs build --strict

# The installs and the linters use one core each, so two targets run at a time.
test:
	$(MAKE) --jobs=2 --output-sync=target test-lowest lint docs suite

lint: .venv/dev-installed node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/private_names.py
	node_modules/.bin/eslint src

quick: .venv/dev-installed
	$(PYTEST) -m "not slow"

suite: .venv/dev-installed
	$(PYTEST) --ignore=tests/test_every_kind.py

# Numba's cache holds the code of one version, so these versions get a cache of their own.
# A second worker would only compile it all again.
test-lowest: $(LOWEST)/installed
	OMP_NUM_THREADS=1 NUMBA_CACHE_DIR=$(LOWEST)/numba $(LOWEST)/bin/pytest -q \
		tests/test_every_kind.py tests/data/cells/test_patterns.py

node_modules/installed: package.json package-lock.json
	npm ci --no-audit --no-fund
	touch $@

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
		-e ".[pretrained,distributed]" hypothesis pytest
	touch $@
