"""What can go wrong before a command begins its work."""

import pytest

from edgebert.cli import main
from processes import python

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
@pytest.mark.parametrize("module", ["argparse", "numpy", "datetime", "edgebert.cli.tasks"])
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
