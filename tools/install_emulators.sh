#!/usr/bin/env bash
# Install what the device, export and package tests run on. Needs Debian 12 on x86-64, micromamba
# and npm.
#
#   tools/install_emulators.sh quick   qemu, Python and Node for ARM64, software Vulkan, Chromium,
#                                      Transformers.js, Vite, a JDK, Kotlin, and clang for its fuzzer
#   tools/install_emulators.sh full    those, Swift, and under Wine Intel's NPU compiler, Node and Java
#
# Debian's packages go into the system, and the rest into $EDGEBERT_EMULATORS. Parts that are
# already there are left alone; delete a part's folder to install it again.
set -euo pipefail

mode=${1:-full}
if [[ $mode != quick && $mode != full ]]; then
    echo "usage: $0 [quick|full]" >&2
    exit 2
fi
home=${EDGEBERT_EMULATORS:-${XDG_CACHE_HOME:-$HOME/.cache}/edgebert-emulators}
python=${PYTHON:-python3}
as_root=$([[ $EUID == 0 ]] || echo sudo)

system_packages() {
    local name missing=()
    for name in "$@"; do
        dpkg-query -s "$name" 2>/dev/null | grep -q '^Status: install ok' || missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}"
    $as_root apt-get update -qq || true # one unreachable source need not stop the others
    $as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# wheels FOLDER PLATFORM PACKAGE...
wheels() {
    "$python" -m pip install --quiet --disable-pip-version-check --no-deps --no-compile \
        --only-binary :all: --python-version 3.11 --target "$1" --platform "$2" "${@:3}"
}

# Unpacks Debian's packages for ARM64 into root/.
arm64_root() {
    mkdir -p apt/lists/partial apt/archives/partial root
    touch apt/status
    local package apt=(
        apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o "Dir::State=$PWD/apt" -o "Dir::State::status=$PWD/apt/status" -o "Dir::Cache=$PWD/apt"
        -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=1
    )
    [[ ! -d sources ]] || apt+=(-o "Dir::Etc::SourceParts=$PWD/sources")
    "${apt[@]}" update || true
    "${apt[@]}" install --download-only --no-install-recommends "$@"
    for package in apt/archives/*.deb; do dpkg -x "$package" root; done
    rm -r apt
}

arm64() {
    arm64_root python3.11 libstdc++6
    # ONNX Runtime crashes on the host's x86 cpuinfo. These are Neoverse N1 cores.
    mkdir -p root/proc
    for core in $(seq 0 $(($(nproc --all) - 1))); do
        printf 'processor\t: %d\nFeatures\t: fp asimd fphp asimdhp asimddp\n' "$core"
        printf 'CPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x3\n'
        printf 'CPU part\t: 0xd0c\nCPU revision\t: 1\n\n'
    done >root/proc/cpuinfo
    wheels numpy manylinux_2_28_aarch64 numpy
    wheels engines manylinux_2_28_aarch64 onnxruntime
    wheels engines manylinux_2_35_aarch64 openvino
    # Compiling the standard library takes seconds here, and minutes under qemu.
    "$python" -m compileall -qq root/usr/lib/python3.11 numpy -x '/tests?/' || true
}

# Debian 13's, since 12's is too old for relaxed SIMD.
node_arm64() {
    $as_root apt-get update -qq || true
    mkdir sources
    # shellcheck disable=SC2016 # apt fills it in
    apt-get indextargets --format 'deb $(REPO_URI) trixie main' 'Label: Debian' |
        sort -u >sources/trixie.list
    arm64_root nodejs
    ln -s usr/lib root/lib
}

vulkan() {
    # Debian's own Mesa lacks features that WebGPU requires.
    micromamba create --quiet --yes --prefix "$PWD/mesa" --channel conda-forge mesa-lavapipe
}

javascript() {
    npm install --silent --ignore-scripts --no-audit --no-fund --no-package-lock --prefix . \
        @huggingface/transformers@4
}

vite() {
    npm install --silent --ignore-scripts --no-audit --no-fund --no-package-lock --prefix . vite@8
}

kotlin() {
    micromamba create --quiet --yes --prefix "$PWD/kotlin" --channel conda-forge --no-deps kotlin ktlint
}

# Debian 12 has none, so this is a small Debian 13 of 3 GB.
swift() {
    $as_root debootstrap --variant=minbase trixie root >/dev/null
    $as_root chroot root apt-get install -qq --no-install-recommends \
        swiftlang swiftlang-dev libc6-dev >/dev/null
}

windows_apps() {
    micromamba create --quiet --yes --prefix "$PWD/apps" --platform win-64 --channel conda-forge \
        nodejs=22 openjdk=17
}

windows() {
    # Only OpenVINO's Windows wheel holds the NPU compiler.
    micromamba create --quiet --yes --prefix "$PWD/python" --platform win-64 \
        --channel conda-forge python=3.11
    wheels site win_amd64 openvino numpy==1.26.4
    export WINEPREFIX=$PWD/wine WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml="
    wineboot --init
    wine winecfg -v win10
    wineserver --wait
}

part() {
    [[ -e $home/$1/complete ]] && return
    echo "Installing $home/$1"
    rm -rf "${home:?}/$1"
    mkdir -p "$home/$1"
    (
        cd "$home/$1"
        "$1"
    )
    touch "$home/$1/complete"
}

system_packages qemu-user libvulkan1 chromium clang libclang-rt-dev cmake \
    default-jdk-headless junit4 libgoogle-gson-java checkstyle
part arm64
part node_arm64
part vulkan
part javascript
part vite
part kotlin
if [[ $mode == full ]]; then
    system_packages wine wine64 debootstrap llvm
    part windows
    part windows_apps
    part swift
fi
