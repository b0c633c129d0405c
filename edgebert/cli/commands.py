"""Parse and run a command. Each one is a module with `EXAMPLES`, `configure` and `execute`."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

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
from edgebert.cli.bars import showing_bars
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
    def __init__(self, summary: str, examples: Sequence[str], **keywords: Any) -> None:
        # Abbreviations would stop working when a later release adds a similar flag.
        super().__init__(allow_abbrev=False, **keywords)
        self.summary, self.examples = summary, examples

    def error(self, message: str) -> NoReturn:
        super().error(terminal.inert(message))  # it may quote an argument as it was given

    def format_help(self) -> str:
        """The examples come first, each on a line that can be copied."""
        examples = "".join(f"  {line}\n" for line in self.examples)
        return f"{self.summary}\n\n{examples}\n{super().format_help()}"


def run_command(arguments: Sequence[str]) -> int:
    terminal.prepare()
    options = parse(arguments)
    errors.command_flags = options.flags
    try:
        with terminal.showing_notes(), showing_bars():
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
        errors.command_flags = None
    return 0


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    examples = convert.EXAMPLES[0], run.EXAMPLES[0]
    parser = _Parser("Put a BERT-family model inside an app.", examples, prog="edgebert")
    parser.add_argument("--version", action="version", version=f"edgebert {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(
            name, help=module.__doc__, summary=module.__doc__, examples=module.EXAMPLES
        )
        module.configure(command)
        command.add_argument("--json", action="store_true", help="print JSON")
        command.usage = command.required_usage()
        command.set_defaults(execute=module.execute, flags=command.flags())
    if arguments and arguments[0] in _COMMANDS:
        # Only a parser without subcommands lets texts follow flags.
        return commands.choices[arguments[0]].parse_intermixed_args(arguments[1:])
    return parser.parse_args(arguments)
