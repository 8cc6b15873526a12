PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: dashboards demo test lint

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: $(READY)
	$(BIN)/monitor demo $(ARGS)

test: $(READY)
	$(BIN)/pytest $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

dashboards: $(READY)
	$(BIN)/python -m deploy.dashboards

benchmark: $(READY)
	$(BIN)/python -m benchmarks.throughput $(ARGS)
