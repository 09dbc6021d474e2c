PYTHON ?= python3
VENV ?= .venv
LAYOUT ?= build/layout
BIN := $(abspath $(VENV))/bin

.PHONY: install demo test lint layout types layers docs

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	touch $@

# `diff` exits with 1 when there are changes, as there are here.
demo: install
	rm -rf build/demo && mkdir -p build && cp -R fixtures/demo build/demo
	cd build/demo && $(BIN)/torch-migrate diff . 2>/dev/null || test $$? = 1
	cd build/demo && $(BIN)/torch-migrate fix . --run train.py --report ../demo.html

docs: install
	$(BIN)/python docs/generate_rules.py

# -rfEs lists each test that failed or was skipped, with the reason.
test: lint types layers
	$(BIN)/python -m pytest --numprocesses auto --quiet -rfEs

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .

# mypy and import-linter cannot follow the package-dir mapping, so they get a copy in the installed layout.
layout: install
	rm -rf $(LAYOUT)/torch_migrate && mkdir -p $(LAYOUT)
	cp -Rp migrate $(LAYOUT)/torch_migrate && cp -Rp transforms $(LAYOUT)/torch_migrate/transforms
	cp pyproject.toml $(LAYOUT)

types: layout
	cd $(LAYOUT) && $(BIN)/mypy --package torch_migrate

layers: layout
	cd $(LAYOUT) && PYTHONPATH=. $(BIN)/lint-imports --no-cache

# The verifier's worker in a real old interpreter. OLD_PYTHON must be Python 3.6.
OLD_PYTHON ?= python3.6
OLD_VENV ?= build/old-python

.PHONY: test-old-python
test-old-python: install
	test -x $(OLD_VENV)/bin/python || $(OLD_PYTHON) -m venv $(OLD_VENV)
	$(OLD_VENV)/bin/python -m pip install --quiet pip==21.3.1
	$(OLD_VENV)/bin/python -m pip install --quiet torch==1.0.0 numpy==1.19.5
	TORCH_MIGRATE_OLD_PYTHON=$(abspath $(OLD_VENV))/bin/python $(BIN)/python -m pytest --quiet tests/verify/test_old_python.py tests/observe/test_places.py

# fastai 0.7 and the rules for the libraries around torch, with those libraries installed. About 6 GB.
FASTAI_VENV ?= build/fastai
FASTAI_PACKAGES := torch==2.14.1 torchvision==0.29.1 pandas scikit-learn scipy matplotlib seaborn pillow spacy \
	opencv-python-headless ipython ipykernel ipywidgets graphviz isoweek tqdm pytest \
	bcolz-zipline torchtext==0.6.0 fasttext dill pyarrow nbclient

$(FASTAI_VENV)/installed: pyproject.toml
	test -x $(FASTAI_VENV)/bin/python || $(PYTHON) -m venv $(FASTAI_VENV)
	$(FASTAI_VENV)/bin/python -m pip install --quiet $(FASTAI_PACKAGES) --editable .
	touch $@

.PHONY: test-fastai
test-fastai: $(FASTAI_VENV)/installed
	TORCH_MIGRATE_REAL_STACK=1 $(FASTAI_VENV)/bin/python -m pytest --quiet -rP tests/stack

# Eight notebooks of fastai's course, migrated and run. CLONES holds a git clone of fastai/fastai1, as fastai+fastai1.
.PHONY: course
course: $(FASTAI_VENV)/installed
	$(FASTAI_VENV)/bin/python benchmarks/course.py --clones "$(CLONES)"

# The recorded programs on a real GPU, with the torch that $(PYTHON) has: the tool and what it needs go into a folder,
# and no torch with them. Installing gets 90 s, the script 350 s, and stopping it 30 s.
CUDA_SITE ?= build/cuda
CUDA_OPTIONS ?=

.PHONY: test-cuda
test-cuda:
	test -d $(CUDA_SITE)/libcst || timeout 90 $(PYTHON) -m pip install --quiet --target $(CUDA_SITE) .
	rm -rf $(CUDA_SITE)/torch_migrate
	cp -Rp migrate $(CUDA_SITE)/torch_migrate && cp -Rp transforms $(CUDA_SITE)/torch_migrate/transforms
	PYTHONPATH=$(abspath $(CUDA_SITE))$${PYTHONPATH:+:$$PYTHONPATH} $(PYTHON) benchmarks/verify_on_gpu.py $(CUDA_OPTIONS)
