# Each target sets up what it needs. PYTHON must be 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile
# The tests and benchmarks compare against this release. Converting and running need no torch.
TORCH := torch==2.13.0
# Installing compiles these.
ENGINE := $(wildcard runtime/native/engine/*.[ch] runtime/native/engine/*/*.[ch])
NATIVE := $(filter-out runtime/native/generated/%,$(wildcard runtime/native/*.c \
    runtime/native/*/*.[ch] runtime/native/*/*/*.[ch] runtime/j*/native/*.c examples/c/*.c))
JDK = $(dir $(realpath $(shell command -v javac)))..
NODE_TOOLS := runtime/js/node_modules/.package-lock.json
WASM := %/wasm.c %/exports.c %/simd128.c %/relaxed_simd.c
# clang-tidy reports the compiler's warnings too, as errors. Its full search takes minutes.
TIDY := xargs -P 2 -I FILE $(BIN)/clang-tidy --quiet FILE -- -std=gnu11 -Wall -Wextra \
    -Iruntime/native/include -isystem runtime/js/node_modules/node-api-headers/include \
    -Xclang -analyzer-config -Xclang max-nodes=30000
# Each file is checked by itself, and not again as a part of these.
TIDIED := $(filter-out %/all.c %/edgebert.c %/jni.c $(WASM),$(filter %.c,$(NATIVE)))
# Sorted by their number of tests, the files with a few long ones would come last, on one core.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder
SOURCE_sentiment := distilbert/distilbert-base-uncased-finetuned-sst-2-english
SOURCE_ner := dslim/bert-base-NER

.PHONY: demo demo-web example-c packages test test-slow test-devices lint lint-python lint-c \
    lint-js lint-java wheels bench bench-avx2 bench-footprint

demo: $(VENV)/with-convert
	$(BIN)/edgebert convert $(SOURCE_sentiment) -o sentiment.ebert
	$(BIN)/edgebert run sentiment.ebert "A small, sharp and very funny film."
	$(BIN)/edgebert convert $(SOURCE_ner) -o ner.ebert
	$(BIN)/edgebert run ner.ebert "mail ada lovelace at ada@example.org" --redact

demo-web: examples/web/sentiment.ebert examples/web/ner.ebert $(VENV)/with-zig
	$(BIN)/python -m tools.packages example-web
	$(BIN)/python -m http.server --bind 127.0.0.1 --directory examples/web

examples/web/%.ebert: | $(VENV)/with-convert
	$(BIN)/edgebert convert $(SOURCE_$*) -o $@

example-c: $(VENV)/with-zig
	$(BIN)/python -m tools.packages example-c

packages: $(VENV)/with-zig
	$(BIN)/python -m tools.packages c npm jar aar swift

test: $(VENV)/with-test
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/with-test
	$(PYTEST) -m slow

test-devices: $(VENV)/with-test
	PYTHON=$(abspath $(BIN))/python tools/install_emulators.sh full
	EDGEBERT_TEST_DEVICES=1 $(BIN)/python -m pytest -s tests/engines/accelerators tests/export \
	    tests/engines/test_native_builds.py tests/c/test_c_builds.py tests/packages

lint: lint-python lint-c lint-js lint-java

lint-python: $(VENV)/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-c: $(VENV)/with-clang $(NODE_TOOLS)
	$(BIN)/clang-format --dry-run --Werror $(NATIVE) bench/*.c tests/c/*.c
	printf '%s\n' $(TIDIED) | $(TIDY)
	printf '%s\n' $(filter %.c,$(ENGINE:%/all.c=)) $(filter %/posix.c,$(NATIVE)) | \
	    $(TIDY) -target aarch64-linux-android -ffreestanding -DEDGEBERT_NO_SDK
	printf '%s\n' $(filter $(WASM) %/dispatch.c,$(NATIVE)) | \
	    $(TIDY) -target wasm32 -ffreestanding -mrelaxed-simd
	echo runtime/java/native/jni.c | $(TIDY) -Iruntime/java/native/include -isystem $(JDK)/include

lint-js: $(NODE_TOOLS)
	runtime/js/node_modules/.bin/biome ci --error-on-warnings --colors=off
	runtime/js/node_modules/.bin/tsc --project runtime/js --noEmit

# javac's warnings are errors in every build. The tests run ktlint on the Kotlin example.
lint-java:
	checkstyle -c runtime/java/checkstyle.xml runtime/java

$(NODE_TOOLS): runtime/js/package-lock.json
	cd runtime/js && npm ci --silent --ignore-scripts --no-audit --no-fund

wheels: $(VENV)/with-zig
	$(INSTALL) hatchling
	set -e; for platform in $$($(BIN)/python runtime/native/build.py --platforms); do \
	    EDGEBERT_WHEEL=$$platform $(BIN)/python -m hatchling build --target wheel; \
	done

bench: $(VENV)/with-bench
	$(BIN)/python -m bench.conversion
	$(BIN)/python -m bench.speed
	$(BIN)/python -m bench.tokenizer
	$(BIN)/python -m bench.c_library
	$(BIN)/python -m bench.javascript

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

$(VENV)/with-zig: | $(BIN)/python
	$(INSTALL) "ziglang==0.17.*"
	touch $@

$(VENV)/with-clang: | $(BIN)/python
	$(INSTALL) "clang-format==23.*" "clang-tidy==23.*"
	touch $@

$(VENV)/with-convert: pyproject.toml $(ENGINE) | $(BIN)/python
	$(INSTALL) --editable ".[convert]"
	touch $@

$(VENV)/with-%: pyproject.toml $(ENGINE) | $(BIN)/python
	$(INSTALL) $(TORCH) --editable ".[$*]"
	touch $@
