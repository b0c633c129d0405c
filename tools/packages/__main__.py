"""Build packages into dist/. npm's needs Node, and the jar and the aar need a JDK."""

import argparse

from tools.packages import c, java, npm, swift
from tools.packages.compiler import ROOT, SYSTEMS, this_system

_BINDINGS = {"npm": npm.package, "jar": java.jar, "aar": java.aar, "swift": swift.package}
_PACKAGES = ["c", *_BINDINGS]


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.packages", description=__doc__)
    choices = [*_PACKAGES, "example-c", "example-web"]
    parser.add_argument(
        "names", nargs="+", choices=choices, help="the examples are for this machine"
    )
    parser.add_argument("--system", action="append", choices=SYSTEMS, help="the default is all")
    given = parser.parse_args()
    systems, dist = given.system or list(SYSTEMS), ROOT / "dist"
    for name in given.names:
        if name == "example-c":
            print(c.example(this_system(), ROOT / "build"))
        elif name == "example-web":
            print(npm.folder(ROOT / "examples" / "web" / "edgebert", ()))
        elif name == "c":
            for system in systems:
                print(c.package(system, dist))
        else:
            print(_BINDINGS[name](dist, systems))


if __name__ == "__main__":
    main()
