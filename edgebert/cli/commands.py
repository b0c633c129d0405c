"""Parse and run a command. Each one is a module with `configure` and `execute`."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from edgebert.cli import (
    bench,
    convert,
    devices,
    distill,
    evaluate,
    export,
    fit,
    inspect,
    run,
    terminal,
    train,
)
from edgebert.cli.arguments import Parser
from edgebert_runtime import errors
from edgebert_runtime.version import __version__

_COMMANDS = {
    "convert": convert,
    "fit": fit,
    "distill": distill,
    "train": train,
    "run": run,
    "eval": evaluate,
    "bench": bench,
    "export": export,
    "inspect": inspect,
    "devices": devices,
}


class _Parser(Parser):
    def error(self, message: str) -> NoReturn:
        super().error(terminal.inert(message))  # it may quote an argument as it was given


def run_command(arguments: Sequence[str]) -> int:
    terminal.prepare()
    options = parse(arguments)
    errors.on_command_line = True
    try:
        with terminal.showing_notes():
            options.execute(options)
        terminal.write(flush=True)
    except errors.EdgeBertError as error:
        terminal.tell(f"error: {error}")
        return 1
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except MemoryError:
        terminal.tell("error: Memory ran out. Close other programs, or use a smaller model.")
        return 1
    except OSError as error:
        terminal.tell(f"error: {error}. Check the disk and its free space.")
        return 1
    finally:
        errors.on_command_line = False
    return 0


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="edgebert", description="Put a BERT-family model inside an app.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"edgebert {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        # Abbreviations would stop working when a later release adds a similar flag.
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.configure(command)
        command.add_argument("--json", action="store_true", help="print JSON")
        command.set_defaults(execute=module.execute)
    if arguments and arguments[0] in _COMMANDS:
        # Only a parser without subcommands lets texts follow flags.
        return commands.choices[arguments[0]].parse_intermixed_args(arguments[1:])
    return parser.parse_args(arguments)
