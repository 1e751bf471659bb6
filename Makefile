# Every target creates .venv by itself. `make PYTHON=...` chooses its interpreter.
PYTHON ?= $(shell for python in python3 python3.15; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin
INSTALLED := .venv/.installed

# Nothing here may touch a real installation.
unexport DATABASE_URL REDIS_URL SENTRY_DSN BOTPLATFORM_HOME BOTPLATFORM_SECRET_KEY BOTPLATFORM_URL BOTPLATFORM_BOTS
# The tests start hundreds of processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test lint bench chaos pins commands

install: $(INSTALLED)

demo: $(INSTALLED)
	$(BIN)/botplatform demo $(ARGS)

test: $(INSTALLED)
	$(BIN)/python -m tests.support.chromium
	$(BIN)/python -m pytest -n 3 --dist worksteal $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -W 'ignore:Got an error checking a consistent migration history' manage.py makemigrations --check --dry-run
	$(BIN)/python .ci/pins.py

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ARGS)

chaos: $(INSTALLED)
	$(BIN)/python -m chaos $(ARGS)

# Run after changing a command or its help.
commands: $(INSTALLED)
	$(BIN)/python .ci/commands.py

# Run after editing the dependencies in pyproject.toml. Pins that still fit are kept.
pins: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python .ci/pins.py --write
	@touch $(INSTALLED)

$(INSTALLED): requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --requirement requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	@touch $@

$(BIN)/pip:
	$(or $(PYTHON),$(error Python 3.15 or later was not found. Install it, or run make PYTHON=/path/to/python)) -m venv .venv
