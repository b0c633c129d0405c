"""The `edgebert` command. Each subcommand is a module with `configure` and `execute`."""

import argparse
import os
import sys
from collections.abc import Sequence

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


def main(arguments: Sequence[str] | None = None) -> int:
    terminal.prepare()
    options = parse(sys.argv[1:] if arguments is None else arguments)
    errors.on_command_line = True
    try:
        with terminal.showing_notes():
            options.execute(options)
        terminal.write(flush=True)
    except errors.EdgeBertError as error:
        terminal.tell(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        terminal.tell("Interrupted.")
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        terminal.tell(f"error: {error}. Check the disk and its free space.")
        return 1
    finally:
        errors.on_command_line = False
    return 0


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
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
