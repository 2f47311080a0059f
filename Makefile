# Needs only make and Python 3.11 to 3.13. Everything is installed into .venv.
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11; do \
	$$python -c '$(SUPPORTED)' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: demo install test lint chaos bench lock

demo: install  ## central Helsinki, live, at http://127.0.0.1:8000
	$(BIN)/landpulse demo $(ARGS)

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

chaos: .venv/installed-dev  ## 500 faults in each mode, at once; New York needs LANDPULSE_DATA
	$(BIN)/pytest -m long --numprocesses 2 --dist loadgroup -rP $(ARGS)

bench: .venv/installed-dev .venv-srai/installed  ## needs LANDPULSE_DATA
	$(PIP) -r requirements/bench.txt
	$(BIN)/python -m benchmarks $(ARGS)

lock: .venv/installed-dev
	$(COMPILE) pyproject.toml --all-extras --group dev --group bench -o requirements/bench.txt
	$(COMPILE) pyproject.toml --all-extras --group dev -c requirements/bench.txt -o requirements/dev.txt
	$(COMPILE) pyproject.toml -c requirements/bench.txt -o requirements/run.txt

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "Landpulse needs Python 3.11, 3.12 or 3.13"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements/run.txt | $(BIN)/python
	@echo "Installing Landpulse into .venv; this takes a minute or two"
	$(PIP) -r requirements/run.txt
	$(PIP) --no-deps --editable .
	@$(BIN)/python -m compileall -q app services shared  # as pip does for what it copies
	@touch $@

# srai needs an older Polars, so this peer has an environment of its own.
.venv-srai/installed:
	$(PYTHON) -m venv .venv-srai
	.venv-srai/bin/pip install --quiet srai==0.10.2 'polars<2' pyrosm
	@touch $@

.venv/installed-dev: .venv/installed requirements/dev.txt
	$(PIP) -r requirements/dev.txt
	@touch $@
