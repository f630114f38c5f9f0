PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)
KERNELS := setup.py $(foreach end,pyx pxd pxi h,$(wildcard src/tchmm/*.$(end) src/tchmm/_kernels/*.$(end)))
CYTHON := $(filter-out setup.py %.h,$(KERNELS))

.PHONY: demo test lint sanitize ports packages fuzz subtitles bench accuracy listening sentences clean

demo: $(VENV)/built
	$(BIN)/tchmm compare

test: $(VENV)/extra-test
	$(BIN)/pytest -n auto --dist loadfile

lint: $(VENV)/extra-test $(VENV)/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(CYTHON)
	$(BIN)/mypy

sanitize ports packages: $(VENV)/extra-test
	BIN=$(abspath $(BIN)) bash scripts/$@.sh

FUZZ_SECONDS ?= 600
fuzz: $(VENV)/extra-fuzz
	$(BIN)/python tests/fuzz/fuzz_model.py -max_total_time=$(FUZZ_SECONDS) -max_len=96 -len_control=0
	$(BIN)/python tests/fuzz/fuzz_corpus.py -max_total_time=$(FUZZ_SECONDS) -max_len=200 -len_control=0
	$(BIN)/python tests/fuzz/fuzz_grammar.py -max_total_time=$(FUZZ_SECONDS) -max_len=64 -len_control=0

# PyTorch is no dependency of tchmm, so the example that needs it is tested apart.
subtitles: $(VENV)/extra-test
	$(BIN)/python -c "import torch, transformers" || $(BIN)/pip install --quiet torch transformers
	$(BIN)/pytest -q examples/test_subtitles.py

bench: $(VENV)/extra-bench
	$(BIN)/pytest benchmarks -q --benchmark-quiet --disable-warnings

accuracy: $(VENV)/built
	$(BIN)/python benchmarks/accuracy.py

listening: $(VENV)/built
	$(BIN)/python benchmarks/listening.py

sentences: $(VENV)/built
	$(BIN)/python benchmarks/sentences.py

clean:
	rm -rf build dist src/*.egg-info $(VENV)/built
	find src -name '*.so' -delete
	rm -rf $(addprefix src/tchmm/_kernels/,baseline avx2 avx512)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# The build tools stay in the environment, so that a changed kernel rebuilds alone.
$(VENV)/built: pyproject.toml $(KERNELS) | $(BIN)/python
	$(BIN)/pip install --quiet "setuptools>=84" "Cython>=3.3" numpy
	$(BIN)/pip install --quiet --no-build-isolation --editable .
	touch $@

$(VENV)/extra-%: pyproject.toml | $(VENV)/built
	$(BIN)/python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies']['$*'], sep='\n')" > $@.txt
	$(BIN)/pip install --quiet --requirement $@.txt
	touch $@

.PRECIOUS: $(VENV)/extra-%
