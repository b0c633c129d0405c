"""From a file's bytes to its lines, whatever the encoding and the line ends."""

import codecs
import io
import re
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Any

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.read_options import ReadOptions

SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 1 << 20
_BLOCK_SIZE = 1 << 16
_DETECTED_BYTES = 1 << 20
_LEAST_CONFIDENCE = 0.04  # below it, about a third of the guesses on short texts are wrong
# Each further Latin code page makes chardet miss more short Western European files.
_ENCODINGS = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "utf-32-be",
    "utf-32-le", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874",
    "koi8-r", "cp932", "euc_jis_2004", "cp949", "gb18030", "big5hkscs",
)  # fmt: skip
# Bad bytes become a character that no valid file holds, so that an error can name their line.
NO_CHARACTER = "\ud800"
codecs.register_error("edgebert-mark", lambda error: (NO_CHARACTER, getattr(error, "end", 0)))


class _Text(io.TextIOWrapper):
    def close(self) -> None:
        """Leaves the stream open for the next pass."""


class TextSource:
    """The text of a byte stream. It can be read many times if the stream can seek."""

    def __init__(self, stream: Any, options: ReadOptions) -> None:
        self._stream, self._is_pipe = stream, not stream.seekable()
        self._arrived: deque[str] = deque()
        self.encoding = options.encoding or ("utf-8" if self._is_pipe else _detect(stream, options))

    def pieces(self, whole: bool = False, newline: str | None = None) -> Iterator[str]:
        """Each line with its end, and a long one in several pieces unless `whole`."""
        line = 1
        try:
            for piece in self._from_pipe() if self._is_pipe else self._from_file(whole, newline):
                if NO_CHARACTER in piece:
                    raise UnicodeError
                yield piece.lstrip("\ufeff") if line == 1 else piece
                line += piece.endswith("\n")
        except UnicodeError:
            raise InputError(
                f"Line {line} is not valid {self.encoding}. Save the file as UTF-8, or give its "
                f"{option('encoding')}, such as cp1252, cp1251, shift_jis or utf-16."
            ) from None

    def lines(self) -> Iterator[str]:
        return (line.removesuffix("\n") for line in self.pieces(whole=True))

    def head(self) -> str:
        text = ""
        for count, piece in enumerate(self.pieces(), 1):
            text += piece
            if count == SAMPLE_LINES or len(text) >= _SAMPLE_CHARACTERS:
                break
        return text

    def sample(self) -> list[str]:
        """The first whole lines, from which a file's layout is detected."""
        head = self.head()
        return head.split("\n")[: -1 if len(head) >= _SAMPLE_CHARACTERS else None]

    def must_wait(self) -> bool:
        """Whether this is a pipe, and all the lines that have arrived were given out."""
        return self._is_pipe and not any(map(str.strip, self._arrived))

    def _from_file(self, whole: bool, newline: str | None) -> Iterator[str]:
        self._stream.seek(0)
        text = _Text(self._stream, self.encoding, "edgebert-mark", newline)
        return iter(partial(text.readline, -1 if whole else _BLOCK_SIZE), "")

    def _from_pipe(self) -> Iterator[str]:
        """TextIOWrapper cannot say whether another line has arrived, which `must_wait` needs."""
        blocks, started = iter(partial(self._stream.read1, _BLOCK_SIZE), b""), ""
        for text in codecs.iterdecode(blocks, self.encoding, "edgebert-mark"):
            *ended, rest = re.split("\r\n?|\n", text)
            self._arrived.extend(ended)
            while self._arrived:
                yield f"{started}{self._arrived.popleft()}\n"
                started = ""
            started += rest
        yield started


def _detect(stream: Any, options: ReadOptions) -> str:
    import chardet

    detector = chardet.UniversalDetector(
        max_bytes=_DETECTED_BYTES, include_encodings=_ENCODINGS, compat_names=False
    )
    stream.seek(0)
    detector.feed(start := stream.read(_DETECTED_BYTES + 1))
    guess = detector.close()
    encoding = guess["encoding"]
    # chardet also gives None for ASCII with a terminal's escape codes.
    if encoding is None and (b"\0" in start or not start.isascii()):
        raise InputError(f"This is not a text file. If it is, give its {option('encoding')}.")
    if encoding is not None and encoding.startswith("utf"):
        return encoding
    # One damaged byte makes chardet rule out UTF-8. Reading it as UTF-8 names that byte's line.
    accents = re.sub("[\0-\x7f]+", "", start.decode(errors="replace"))
    if encoding is None or 2 * accents.count("\ufffd") <= len(accents):
        return "utf-8"
    is_western = start.decode(encoding, "replace") == start.decode("cp1252", "replace")
    if guess["confidence"] < _LEAST_CONFIDENCE and not is_western:
        raise InputError(
            "It is not UTF-8, and has too little text to tell its encoding. Save it as UTF-8, or "
            f"give its {option('encoding')}, such as cp1252 or {encoding}."
        )
    options.note(f"The encoding is guessed to be {encoding}.", option("encoding"))
    return encoding
