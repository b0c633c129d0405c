# Each target sets up what it needs. PYTHON must be 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile
# The tests and benchmarks compare against this release. Converting and running need no torch.
TORCH := torch==2.13.0
# Installing compiles these.
NATIVE := $(wildcard runtime/native/*/*.[ch] runtime/native/*/*/*.[ch])
# clang-tidy reports the compiler's warnings too, as errors.
TIDY := $(BIN)/clang-tidy --quiet $(filter %.c,$(NATIVE)) -- -std=gnu11 -ffreestanding -Wall -Wextra
# Sorted by their number of tests, the files with a few long ones would come last, on one core.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-slow test-devices lint wheels bench bench-avx2 bench-footprint

demo: $(VENV)/with-convert
	$(BIN)/edgebert convert distilbert/distilbert-base-uncased-finetuned-sst-2-english -o sentiment.ebert
	$(BIN)/edgebert run sentiment.ebert "A small, sharp and very funny film."

test: $(VENV)/with-test
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/with-test
	$(PYTEST) -m slow

test-devices: $(VENV)/with-test
	PYTHON=$(abspath $(BIN))/python tools/install_emulators.sh full
	EDGEBERT_TEST_DEVICES=1 $(BIN)/python -m pytest -s tests/engines/accelerators tests/export \
	    tests/engines/test_native_builds.py

lint: $(VENV)/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(NATIVE) bench/*.c
	$(TIDY) -target x86_64-linux-gnu
	$(TIDY) -target aarch64-linux-gnu

wheels: | $(BIN)/python
	$(INSTALL) hatchling "ziglang==0.17.*"
	set -e; for platform in $$($(BIN)/python runtime/native/build.py --platforms); do \
	    EDGEBERT_WHEEL=$$platform $(BIN)/python -m hatchling build --target wheel; \
	done

bench: $(VENV)/with-bench
	$(BIN)/python -m bench.conversion
	$(BIN)/python -m bench.speed
	$(BIN)/python -m bench.tokenizer

# The same race with every library held to AVX2, as on most laptops. Linux on x86-64 only.
bench-avx2: $(VENV)/with-bench
	mkdir -p build
	$(CC) -O2 -Wall -Wextra -Werror -shared -fPIC bench/only_avx2.c -o build/only_avx2.so
	LD_PRELOAD=$(abspath build/only_avx2.so) $(BIN)/python -m bench.speed --only sst2 --only student \
	    --case "one sentence" --case "128 tokens" --case "512 tokens"

bench-footprint: $(VENV)/with-bench
	$(BIN)/python -m bench.footprint
	$(BIN)/python -m bench.scale

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/with-convert: pyproject.toml $(NATIVE) | $(BIN)/python
	$(INSTALL) --editable ".[convert]"
	touch $@

$(VENV)/with-%: pyproject.toml $(NATIVE) | $(BIN)/python
	$(INSTALL) $(TORCH) --editable ".[$*]"
	touch $@
