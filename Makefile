PYTHON ?= python3
VENV ?= .venv
TYPES ?= build/types
BIN := $(abspath $(VENV))/bin

.PHONY: install test lint types

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	touch $@

test: lint types
	$(BIN)/python -m pytest --numprocesses auto --quiet

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .

# mypy cannot follow the package-dir mapping, so it gets a copy in the installed layout.
types: install
	rm -rf $(TYPES)/torch_migrate && mkdir -p $(TYPES)
	cp -Rp migrate $(TYPES)/torch_migrate && cp -Rp transforms $(TYPES)/torch_migrate/transforms
	cd $(TYPES) && $(BIN)/mypy --config-file $(CURDIR)/pyproject.toml --package torch_migrate
