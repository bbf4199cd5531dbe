PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo docs test

demo: .venv/core-installed
	$(BIN)/contextures demo --overwrite

docs: .venv/dev-installed
	$(BIN)/mkdocs build --strict

test: docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/dev-installed: pyproject.toml constraints-dev.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints-dev.txt -e ".[dev,pretrained,distributed]"
	touch $@
