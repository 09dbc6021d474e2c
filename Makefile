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

# The verifier's worker in a real old interpreter. OLD_PYTHON must be Python 3.6.
OLD_PYTHON ?= python3.6
OLD_VENV ?= build/old-python

.PHONY: test-old-python
test-old-python: install
	test -x $(OLD_VENV)/bin/python || $(OLD_PYTHON) -m venv $(OLD_VENV)
	$(OLD_VENV)/bin/python -m pip install --quiet pip==21.3.1
	$(OLD_VENV)/bin/python -m pip install --quiet torch==1.0.0 numpy==1.19.5
	TORCH_MIGRATE_OLD_PYTHON=$(abspath $(OLD_VENV))/bin/python $(BIN)/python -m pytest --quiet tests/verify/test_old_python.py
