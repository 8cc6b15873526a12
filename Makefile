PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: benchmark faults fitting picture detection requirements dashboards demo test test-slow lint

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: $(READY)
	$(BIN)/monitor demo $(ARGS)

test: $(READY)
	$(BIN)/pytest -m "not slow" --numprocesses 2 --dist loadfile $(ARGS)

# These mostly wait for brokers and workers, so more of them can run at once than there are cores.
test-slow: $(READY)
	$(BIN)/pytest -m slow --numprocesses 3 --dist loadfile $(ARGS)

faults: $(READY)
	$(BIN)/python -m tests.faults $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

dashboards: $(READY)
	$(BIN)/python -m deploy.dashboards

benchmark: $(READY)
	$(BIN)/python -m benchmarks.throughput $(ARGS)

detection: $(READY)
	$(BIN)/pip install --quiet --editable ".[detection]"
	$(BIN)/python -m benchmarks.detection $(ARGS)

fitting: $(READY)
	$(BIN)/python -m benchmarks.fitting

# Pins the image's libraries at their newest allowed versions. Run it with the Dockerfile's version of Python.
requirements:
	$(PYTHON) -m venv --clear .venv-image
	.venv-image/bin/pip install --quiet .
	(echo '# Written by `make requirements`.'; .venv-image/bin/pip freeze --exclude line-monitor) > deploy/requirements.txt
	rm -r .venv-image

picture: $(READY)
	$(BIN)/python -m docs.picture
