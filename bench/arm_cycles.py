"""Estimate the ARM inner loops' speed with llvm-mca, which models a core and runs nothing.

    python -m bench.arm_cycles [--mca PATH]

It needs LLVM 19 or later for these cores. Every load is taken to hit the first-level cache.
"""

import argparse
import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import common

BUILD = runpy.run_path(common.ROOT / "runtime" / "native" / "build.py")
# LLVM has no model of the Cortex-A76 itself; Neoverse N1 is the same core.
CORES = {
    "neon": ["cortex-a53"],
    "sdot": ["cortex-a55", "neoverse-n1", "apple-m1"],
    "i8mm": ["cortex-a510", "cortex-a710", "cortex-x3", "apple-m2"],
}
MULTIPLY_ADDS = {"smmla": 32, "sdot": 16, "smull": 8, "smlal2 8h": 8, "fmla": 4}
MULTIPLY_ADDS |= {"smlal": 4, "smlal2": 4}
INT8 = {"neon": "smull", "sdot": "sdot", "i8mm": "smmla"}


def assembly(name):
    source = BUILD["ENGINE"] / "sets" / f"{name}.c"
    command = [sys.executable, "-m", "ziglang", "cc", "-target", "aarch64-linux-none"]
    command += ["-mcpu=baseline+reserve_x18", *BUILD["FLAGS"], "-g0", "-w", "-S", source, "-o"]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*command, path := Path(folder, "set.s")], check=True)
        return path.read_text()


def inner_loop(text, function, instruction):
    """The stretch between two branches that has the most of that instruction."""
    body = text.partition(f"\n{function}:")[2].partition(".Lfunc_end")[0]
    blocks = re.split(r"^\.LBB.*|^\s+(?:b|b\.\w+|[ct]bn?z|ret)\b.*", body, flags=re.M)
    # Of equals, the longest has the most rows.
    block = max(blocks, key=lambda x: (len(re.findall(rf"\b{instruction}\s", x)), len(x)))
    return re.findall(r"^\s+([a-z][^/\n]*)", block, flags=re.M)


def multiply_adds(line):
    name = line.split()[0]
    return MULTIPLY_ADDS.get(f"{name} 8h" if re.match(r"smlal2\s+v\d+\.8h", line) else name, 0)


def cycles(mca, core, lines):
    command = [mca, "-mtriple=aarch64", f"-mcpu={core}", "-iterations=100"]
    done = subprocess.run(
        command, input="\n".join(lines), check=True, capture_output=True, text=True
    )
    return int(re.search(r"Total Cycles:\s+(\d+)", done.stdout)[1]) / 100


def estimate(mca, core, lines):
    """Multiply-adds in a cycle, and what the arithmetic would reach with no loads or moves."""
    work = sum(map(multiply_adds, lines))
    arithmetic = [line for line in lines if multiply_adds(line) or line.startswith("sadalp")]
    return f"{work / cycles(mca, core, lines):.1f} of {work / cycles(mca, core, arithmetic):.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mca", default="llvm-mca")
    mca, rows = parser.parse_args().mca, []
    for name, cores in CORES.items():
        text = assembly(name)
        loops = (
            inner_loop(text, "multiply_tile", INT8[name]),
            inner_loop(text, "multiply_queries", "fmla"),
            inner_loop(text, "multiply_tile", "smlal"),
        )
        rows += [(name, core, *(estimate(mca, core, loop) for loop in loops)) for core in cores]
    common.print_table(("Set", "Core", "int8 matmul", "Attention", "int16 matmul"), rows)


if __name__ == "__main__":
    main()
