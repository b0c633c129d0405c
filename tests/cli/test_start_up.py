"""What can go wrong before a command begins its work."""

import pytest

from edgebert.cli import main
from edgebert.cli.commands import parse
from processes import python

pytestmark = pytest.mark.slow

INTERRUPTED = """
import signal, sys
module, sys.argv[1:] = sys.argv[1], ["inspect", "missing.ebert"]
def interrupt(event, arguments):
    if event == "import" and arguments[0] == module:
        signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt)
from edgebert.cli import main
sys.exit(main())
"""


# NumPy's C code imports datetime, and would report an interruption as a broken installation.
@pytest.mark.parametrize("module", ["argparse", "numpy", "datetime", "edgebert.cli.task_flags"])
def test_ctrl_c_while_a_module_loads_is_quiet(module):
    assert python(INTERRUPTED, module, status=130).stderr == "Interrupted.\n"


@pytest.mark.parametrize(
    "arguments", [["--\x1b[2J", "devices"], ["inspect", "m.ebert", "\x1b[2J"], ["\x1b[2J"]]
)
def test_a_bad_argument_cannot_steer_the_terminal(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    error = capsys.readouterr().err
    assert "\x1b[2J" not in error
    assert r"\x1b[2J" in error


@pytest.mark.parametrize(
    "name", ["sst2.ebrt", "./sst2", "a/b/sst2.ebrt", "sst2", "models/sst2.ebrt"]
)
def test_a_mistyped_model_is_no_such_file_even_without_the_extra(name):
    code = """
import sys
sys.modules["huggingface_hub"] = None
from edgebert.cli import main
sys.exit(main())
"""
    error = python(code, "run", name, "text", status=1).stderr
    assert "no such file" in error
    assert "Converting" not in error
    assert ("extra" in error) == (name in ("sst2", "models/sst2.ebrt"))  # either may be on the Hub


@pytest.mark.parametrize("name", ["train", "distill"])
def test_data_flags_repeat_and_a_flag_of_one_value_does_not(name):
    given = [name, "m.ebert", "-o", "new.ebert", "--data", "a.csv", "--data", "b.csv"]
    assert tuple(parse(given).data) == ("a.csv", "b.csv")
    with pytest.raises(SystemExit, match="2"):
        parse([*given, "-o", "other.ebert"])
