"""Each command in the docs parses with today's flags."""

import re
import shlex

import pytest
from doc_pages import PAGES, blocks, spans

from edgebert.cli.commands import parse


def commands_in(text):
    """The arguments of each `edgebert` command in a shell block, up to any pipe or redirection."""
    for block in blocks(text, "sh", "bash", "console", ""):
        for found in re.finditer(r"(?:^|[|$&] )edgebert +(.*)", block.replace("\\\n", ""), re.M):
            words = shlex.split(found[1], comments=True)
            ends = (at for at, word in enumerate(words) if word in ("|", "<", ">", "&&"))
            yield words[: next(ends, None)]


COMMANDS = [(page, words) for page, text in PAGES.items() for words in commands_in(text)]
MENTIONS = {
    span for text in PAGES.values() for span in spans(text) if re.match(r"edgebert [a-z]", span)
}


def test_commands_are_found_as_a_shell_reads_them():
    page = '```sh\ntail x | edgebert run \\\n  m "a # b" > out  # why\nedgebert devices # all\n```'
    assert list(commands_in(page)) == [["run", "m", "a # b"], ["devices"]]
    assert {"convert", "run"} <= {words[0] for _, words in COMMANDS}


@pytest.mark.parametrize(
    "words", [pytest.param(words, id=f"{page}: {' '.join(words)}") for page, words in COMMANDS]
)
def test_a_command_parses(words):
    assert callable(parse(words).execute)


@pytest.mark.parametrize("span", sorted(MENTIONS))
def test_a_command_in_a_sentence_exists_and_has_those_flags(span, capsys):
    """Such a command is seldom whole, so it cannot be parsed."""
    _, name, *words = span.split()
    with pytest.raises(SystemExit, match=r"^0$"):
        parse([name, "--help"])
    flags = re.compile(r"(?<![\w-])--?[a-z][\w-]*")
    assert set(flags.findall(" ".join(words))) <= set(flags.findall(capsys.readouterr().out))
