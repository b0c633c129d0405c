name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  # Under CI, a test that lacks something fails. These runners cannot have the evaluation data,
  # which may not be redistributed, or the emulators and tools that .ci/run installs on Debian.
  # Only tests that need those skip, and the log lists each. A failed download still fails.
  EDGEBERT_TEST_MAY_SKIP: '\.\./shared|install_emulators|x86-64 Linux|gcc on Linux|strace|Xvfb'
  OMP_NUM_THREADS: "1"

jobs:
  lint:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make lint

  wheels:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make wheels
      - uses: actions/upload-artifact@v4
        with:
          name: wheels
          path: dist/*.whl
          if-no-files-found: error

  packages:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make packages
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist/
          if-no-files-found: error

  test:
    name: ${{ matrix.system }}
    needs: wheels
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: Linux x86-64, runner: ubuntu-24.04, python: "3.11" }
          - { system: Linux ARM64, runner: ubuntu-24.04-arm, python: "3.13" }
          - { system: Windows x86-64, runner: windows-2025, python: "3.12" }
          - { system: macOS ARM64, runner: macos-15, python: "3.13" }
          # Most tests make their models with torch, which has no wheels for these two.
          - system: Windows ARM64, without torch or OpenVINO
            runner: windows-11-arm
            python: "3.13"
            subset: not openvino
          - system: macOS x86-64, without torch, ONNX Runtime or OpenVINO
            runner: macos-15-intel
            python: "3.12"
            subset: not openvino and not onnxruntime
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v5
        with:
          name: wheels
          path: dist
      - name: Install this system's wheel
        run: python -m pip install --no-index --no-deps --find-links dist edgebert

      - name: Run all tests
        if: ${{ !matrix.subset }}
        run: |
          python -m pip install torch==2.13.0 "edgebert[test]"
          pytest --numprocesses 2 --dist loadfile

      - name: Run the tests that need no torch
        if: ${{ matrix.subset }}
        env:
          SUBSET: ${{ matrix.subset }}
        run: |
          python -m pip install "edgebert[convert]" hypothesis pytest
          pytest -k "$SUBSET" tests/format/test_released_files.py tests/engines/test_signals_and_exit.py \
            tests/format/test_model_file.py::test_files_of_every_released_format_still_answer_the_same
