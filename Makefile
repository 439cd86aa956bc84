PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-install lint bench generated pins

demo: .venv/.run
	@$(BIN)/threshold-monitor demo

test: .venv/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 4

test-install: .venv/.dev
	$(BIN)/pytest -q tests/install/test_install.py

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo --no-cache

bench: .venv/.bench
	PEERS_PYTHON=.venv/peers/bin/python $(BIN)/python -m benchmarks $(ONLY)

generated: OUT = .
generated: .venv/.dev
	$(BIN)/python -m monitor.outputs.prometheus.reference > $(OUT)/docs/metrics.md
	$(BIN)/python -m monitor dashboard > $(OUT)/deploy/grafana/dashboard.json
	$(BIN)/python -m monitor rules --config deploy/kubernetes/kafka/config.yaml \
	  | deploy/kubernetes/monitoring/wrap-rules > $(OUT)/deploy/kubernetes/monitoring/prometheusrule.yaml
	$(BIN)/python -c 'import json, monitor.commands.demo_traffic as demo; print(json.dumps(demo.SETTINGS))' \
	  | $(BIN)/python -m monitor rules --config /dev/stdin > $(OUT)/deploy/prometheus/demo-rules.yaml

# One file for every Python and system, since no one release of numpy has wheels for them all.
pins: | $(BIN)/python
	$(BIN)/pip install -q uv
	$(BIN)/uv pip compile -q --universal --upgrade --all-extras --no-annotate --no-header \
	  pyproject.toml -o constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	@touch $@ .venv/.run

# NannyML and Evidently need older libraries, so they get an environment of their own.
.venv/.bench: .venv/.dev
	$(BIN)/pip install -q -c constraints.txt -e '.[bench]'
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/pip install -q evidently==0.7.23 nannyml==0.13.1 'pandas<2.3'
	@touch $@
