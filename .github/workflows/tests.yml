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
      - run: sudo apt-get update && sudo apt-get install --no-install-recommends checkstyle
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
      - name: Write the reference cases
        run: |
          python -m pip install . tokenizers
          PYTHONPATH=tests/c:tests/engines/native python tests/packages/reference.py build/cases
      - uses: actions/upload-artifact@v4
        with:
          name: cases
          path: build/cases/

  packages-on-macos:
    needs: packages
    runs-on: macos-15
    env:
      EDGEBERT_CASES: ${{ github.workspace }}/cases
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          pattern: "{packages,cases}"
      - name: Swift, on macOS and on an iPhone's simulator
        working-directory: packages/EdgeBert
        run: |
          swift test
          phone=$(xcrun simctl list --json devices available |
            jq -r '[.devices[][] | select(.name | startswith("iPhone"))][0].udid')
          TEST_RUNNER_EDGEBERT_CASES=$EDGEBERT_CASES \
            xcodebuild test -scheme EdgeBert -destination "id=$phone"
      - name: Node's addon
        run: |
          cp -R runtime/js/tests "$RUNNER_TEMP/app"
          cd "$RUNNER_TEMP/app"
          echo '{"type": "module"}' >package.json
          npm install "$GITHUB_WORKSPACE"/packages/*.tgz
          node run-cases.js "$EDGEBERT_CASES" | grep -E 'sdot|i8mm'
          node --expose-gc node.test.js
      - name: The jar
        run: |
          mvn --quiet dependency:copy -Dartifact=com.google.code.gson:gson:2.10 -DoutputDirectory=packages
          java -Xcheck:jni -cp 'packages/*' runtime/java/tests/edgebert/tests/Cases.java cases

  packages-on-android:
    needs: packages
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          pattern: "{packages,cases}"
      - name: Shrink the aar's classes as an app would, with the cases' checker
        run: |
          unzip packages/*.aar -d aar
          mvn --quiet dependency:copy -Dartifact=com.google.code.gson:gson:2.10 -DoutputDirectory=aar
          javac --release 8 -cp 'aar/*' -d checker runtime/java/tests/edgebert/tests/Cases.java
          jar --create --file aar/checker.jar -C checker .
          # The checker reads results by reflection.
          echo '-keep public class edgebert.** { public *; } -keep class com.google.** { *; }
            -keepattributes Signature -ignorewarnings' >checker.pro
          tools=$(find "$ANDROID_HOME/build-tools" -name d8.jar | sort -V | tail -n 1)
          java -cp "$tools" com.android.tools.r8.R8 --min-api 24 --output cases.jar \
            --lib "$ANDROID_HOME/platforms/android-35/android.jar" \
            --pg-conf aar/proguard.txt --pg-conf checker.pro aar/*.jar
          sudo chmod 666 /dev/kvm
      - uses: reactivecircus/android-emulator-runner@v2
        with:
          api-level: 35
          arch: x86_64
          script: |
            adb push cases cases.jar aar/jni/x86_64/libedgebert_jni.so /data/local/tmp
            adb shell 'cd /data/local/tmp && LD_LIBRARY_PATH=$PWD dalvikvm64 -Xcheck:jni -cp cases.jar edgebert.tests.Cases cases'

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
