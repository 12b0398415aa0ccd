PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal
# Stamps, so that each set of packages is installed once, and again when the lists change.
PRODUCT := .venv/.product
TOOLS := .venv/.tools
# Loading the settings creates a data folder, and a check must not touch the user's own.
SCRATCH := home=$$(mktemp -d) && trap 'rm -rf "$$home"' EXIT && COMPACTVIEW_HOME=$$home COMPACTVIEW_DATABASE_URL=

.PHONY: demo test test-all lint docs

demo: $(PRODUCT)
	$(BIN)/compactview serve --demo $(ARGS)

test: $(TOOLS)
	$(PYTEST) $(ARGS)

test-all: $(TOOLS)
	$(PYTEST) -m '' --hypothesis-profile full $(ARGS)

lint: $(TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(SCRATCH) $(BIN)/mypy
	$(BIN)/lint-imports
	$(SCRATCH) $(BIN)/python manage.py makemigrations --check --dry-run

docs: $(PRODUCT)
	$(BIN)/python docs/write_findings.py
	$(BIN)/python docs/write_sources.py

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("compactview needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

$(PRODUCT): pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --editable '.[meaning]'
	@touch $@

$(TOOLS): pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --disable-pip-version-check --editable '.[dev,meaning]'
	@touch $(PRODUCT) $@
