"""From a file's bytes to its lines, whatever the encoding and the line ends."""

import codecs
import io
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from typing import IO

from edgebert_runtime.errors import InputError

HEAD_BYTES = 4096
_SAMPLE_LINES = 200

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}

# Bad bytes become a character that no valid file holds, so that an error can name their line.
_BAD = "\ud800"
_MARK_BAD = "edgebert-mark"
codecs.register_error(_MARK_BAD, lambda error: (_BAD, getattr(error, "end", 0)))

# What Cyrillic, East Asian, Central European, Turkish, DOS and Mac text looks like when it is
# read as Windows-1252, and Western European text does not.
_NOT_WESTERN = re.compile(
    rf"""[{_BAD}ƒ†‡ˆ‰˜¤¦¨¬¯¸ðþýÐÞÝŠŽšž]
    | [À-ÿ]{{3}} | [^\x00-\x7f]{{4}} | [À-ÿ][¢-©±-¹¼-¿]
    | [a-z][À-ÖØ-ÞŒŸ‚„‹] | [ìù][a-z] | [A-Za-z][¡-¬±-³µ¶¹-¿•›][a-z] | [a-z]{{2}}[³¹]
    | (?<![A-Za-z])[ÒÔ][A-Za-z]""",
    re.VERBOSE,
)
_UTF8_SEQUENCE = re.compile(f"[^\\x00-\\x7f{_BAD}]")
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x1a]")


class Source:
    """The text of a byte stream. It can be read many times if the stream can seek."""

    def __init__(self, stream: IO[bytes], head: bytes, encoding: str | None) -> None:
        self._stream = stream
        self._start = stream.tell() if stream.seekable() else None
        known = _checked(encoding) if encoding else _evident_encoding(head)
        self._encoding = known or "utf-8"
        if known is None:
            if len(_CONTROL_BYTES.findall(head)) > 8 + len(head) // 16:
                raise InputError("This is not a text file. If it is, give its --encoding.")
            if stream.seekable() and self._is_windows_1252():
                self._encoding = "cp1252"

    def pieces(self, limit: int = -1) -> Generator[str, None, None]:
        """Lines that end in "\\n", cut into pieces of at most `limit` characters."""
        line = 1
        with closing(self._decoded(self._encoding, limit)) as pieces:
            for index, piece in enumerate(pieces):
                if _BAD in piece:
                    raise InputError(
                        f"Line {line} is not valid {self._encoding}. Save the file as UTF-8, or "
                        "give its --encoding, such as cp1252, cp1251, shift_jis or gbk."
                    )
                line += piece.endswith("\n")
                yield piece if index else piece.lstrip("\ufeff")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line's number and its text without the line end."""
        return enumerate((piece.removesuffix("\n") for piece in self.pieces()), 1)

    def sample(self) -> list[str]:
        """The first lines, from which a file's layout is told."""
        return [text for _, text in islice(self.lines(), _SAMPLE_LINES)]

    def _decoded(self, encoding: str, limit: int) -> Generator[str, None, None]:
        if self._start is not None:
            self._stream.seek(self._start)
        text = io.TextIOWrapper(self._stream, encoding, _MARK_BAD)
        try:
            while piece := text.readline(limit):
                yield piece
        except UnicodeError:
            raise InputError(f"The file is not valid {encoding}. Check --encoding.") from None
        finally:
            if not self._stream.closed:
                text.detach()  # or the wrapper would close a stream that it does not own

    def _is_windows_1252(self) -> bool:
        """Whether the whole file is plainly Western European text rather than UTF-8."""
        with closing(self._decoded("utf-8", 1 << 16)) as pieces:
            invalid = False
            for piece in pieces:
                if not piece.isascii():
                    if _BAD not in piece and _UTF8_SEQUENCE.search(piece):
                        return False  # UTF-8, perhaps with a damaged line that reading reports
                    invalid = True
        with closing(self._decoded("cp1252", 1 << 16)) as pieces:
            return invalid and not any(map(_NOT_WESTERN.search, pieces))


def _checked(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(
            f"{encoding!r} is not a known --encoding. Try utf-8, utf-16 or cp1252."
        ) from None
    return encoding


def _evident_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows by the zero half of its spaces, digits and Latin letters.
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) // 16, 4 * min(even, odd), 2):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None
