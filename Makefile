PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench generated pins

demo: .venv/.run
	@$(BIN)/threshold-monitor demo

test: .venv/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.dev
	$(BIN)/python -m tests.benchmarks $(ONLY)

generated: .venv/.dev
	$(BIN)/python -m monitor.export.reference > docs/metrics.md

pins:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install -q -e '.[dev]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	@touch $@ .venv/.run
