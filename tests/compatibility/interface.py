"""Describe the installed edgebert's public names and commands, and compare two descriptions."""

import argparse
import contextlib
import dataclasses
import inspect
import io
import pkgutil
from unittest import mock

import edgebert
from edgebert.cli import main

# Public functions return these, though they are not in `edgebert.__all__`.
REPORTS = (
    "edgebert_converters.verify.report:Report",
    "edgebert_converters.verify.compare:Change",
    "edgebert_converters.verify.compare:LabelAgreement",
    "edgebert_converters.training.report:TrainingReport",
    "edgebert_converters.training.report:DistillationReport",
)
_PROTOCOLS = ("call", "len", "iter", "getitem", "bool", "array", "enter", "exit", "hash")
_BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def describe():
    public = {name: getattr(edgebert, name) for name in edgebert.__all__}
    public |= {name.partition(":")[2]: pkgutil.resolve_name(name) for name in REPORTS}
    return {
        "names": {name: _member(value) for name, value in public.items()},
        "commands": {name: _arguments(_parser(name)) for name in _command_names()},
    }


def _member(value):
    if not inspect.isclass(value):
        return {"parameters": _parameters(value)} if inspect.isroutine(value) else {}
    found = {"bases": [base.__name__ for base in value.__mro__[1:] if _is_public(base)]}
    if issubclass(value, Exception):
        return found
    names = [name for name in dir(value) if not name.startswith("_")]
    names += [f"__{name}__" for name in _PROTOCOLS if _has_own(value, f"__{name}__")]
    members = {name: _member(getattr(value, name)) for name in names}
    if dataclasses.is_dataclass(value):
        members |= {field.name: {} for field in dataclasses.fields(value)}
    return found | {"parameters": _parameters(value), "members": members}


def _is_public(kind):
    return kind is not object and (
        kind.__module__ == "builtins" or hasattr(edgebert, kind.__name__)
    )


def _has_own(kind, name):
    return any(vars(base).get(name) for base in kind.__mro__[:-1])


def _parameters(function):
    return [
        [one.name, one.kind.name, None if one.default is one.empty else repr(one.default)]
        for one in inspect.signature(function).parameters.values()
    ]


def _parser(*command):
    spy = mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True)
    with (
        spy as print_help,
        contextlib.suppress(SystemExit),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        main([*command, "--help"])
    return print_help.call_args.args[0]


def _command_names():
    return next(action.choices for action in _parser()._actions if action.choices)


def _arguments(parser):
    """By flag, or by position for those that have none."""
    found, positions = {}, iter(range(1, 99))
    for action in parser._actions:
        for flag in action.option_strings or [f"argument {next(positions)}"]:
            found[flag] = {
                "values": action.nargs,
                "repeats": isinstance(action, argparse._AppendAction),
                "default": repr(action.default),
                "choices": action.choices and sorted(map(str, action.choices)),
                "required": action.required and action.nargs != "*",
            }
    return found


def breaks(old, new):
    """What a program written against `old` could no longer do."""
    yield from _broken_members("edgebert", old["names"], new["names"])
    for command, arguments in old["commands"].items():
        if command not in new["commands"]:
            yield f"the command {command} is gone"
        else:
            yield from _broken_arguments(command, arguments, new["commands"][command])


def _broken_members(owner, old, new):
    for name, before in old.items():
        path, after = f"{owner}.{name}", new.get(name)
        if after is None or before.keys() != after.keys():
            yield f"{path} is gone, or is another kind of thing"
            continue
        for base in set(before.get("bases", ())) - set(after.get("bases", ())):
            yield f"{path} is no longer a {base}"
        yield from _broken_parameters(
            path, before.get("parameters", []), after.get("parameters", [])
        )
        yield from _broken_members(path, before.get("members", {}), after.get("members", {}))


def _broken_parameters(path, old, new):
    now = {name: (place, kind, default) for place, (name, kind, default) in enumerate(new)}
    for place, (name, kind, default) in enumerate(old):
        if name not in now:
            yield f"{path} lost {name}"
            continue
        new_place, new_kind, new_default = now.pop(name)
        if new_kind not in (kind, "POSITIONAL_OR_KEYWORD"):
            yield f"{path} takes {name} another way"
        elif kind in _BY_POSITION and new_place != place:
            yield f"{path} moved {name}"
        if default not in (None, new_default):
            yield f"{path} changed the default of {name}"
    for name, (_, kind, default) in now.items():
        if default is None and not kind.startswith("VAR_"):
            yield f"{path} now needs {name}"


def _broken_arguments(command, old, new):
    for flag, before in old.items():
        if (after := new.get(flag)) is None:
            yield f"{command} lost {flag}"
            continue
        # A flag's one value may become optional.
        if after["values"] not in (before["values"], "?" if before["values"] is None else ...):
            yield f"{command} {flag} takes another number of values"
        if before["repeats"] and not after["repeats"]:
            yield f"{command} {flag} no longer repeats"
        if not before["required"] and before["default"] != after["default"]:
            yield f"{command} {flag} changed its default"
        if after["choices"] and not set(before["choices"] or [...]) <= set(after["choices"]):
            yield f"{command} {flag} accepts less"
    for flag, after in new.items():
        if after["required"] and not old.get(flag, {}).get("required"):
            yield f"{command} now needs {flag}"
