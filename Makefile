# Each target sets up what it needs in .venv. Choose the interpreter with: make PYTHON=python3.12
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
RUNTIME := .venv/.runtime-installed
DEV := .venv/.dev-installed
PEERS := tests/js/node_modules

.PHONY: demo test lint calibrate bench constraints

demo: $(RUNTIME)
	$(BIN)/twyman demo

# The tests start hundreds of processes, which must not each compile the source.
test: lint $(if $(shell command -v npm),$(PEERS))
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 2 --dist loadgroup $(ARGS)

lint: $(DEV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

calibrate: $(RUNTIME)
	$(BIN)/python -m calibration $(ARGS)

bench: $(if $(filter pages,$(PART)),$(DEV),$(RUNTIME))
	$(BIN)/python -m benchmarks$(PART:%=.%) $(ARGS)

# After a change of dependencies, pins what .venv holds.
constraints: $(DEV)
	$(BIN)/python -m pip list --format freeze --exclude-editable --exclude pip --exclude setuptools > constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Twyman needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

$(RUNTIME): pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

$(DEV): pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	@touch $@ $(RUNTIME)

$(PEERS): tests/js/package.json
	npm install --prefix tests/js --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel error
	@touch $@
