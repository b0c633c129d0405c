"""Rewrite the tokenizer's Unicode tables by asking `tokenizers` about every character.

Its parts were built on different versions of Unicode, so no published table describes it.
Run `python tools/make_unicode_tables.py` on the oldest Python that edgebert supports.
"""

import struct
import textwrap
import unicodedata
from pathlib import Path

import tokenizers
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers

TARGET = Path(__file__).parents[1] / "runtime/edgebert_runtime/tokenizer/unicode_tables.py"
# A line feed separates the probes, so it is not probed itself.
CHARS = [chr(code) for code in range(0x110000) if code != 10 and not 0xD800 <= code < 0xE000]
ACUTE, JOINER, VIRAMA, KA = "\u0301", "\u200d", "\u094d", "\u0915"


def batches(chars):
    return (chars[start : start + 4096] for start in range(0, len(chars), 4096))


def answers(normalizer, probe="{}", chars=CHARS):
    """Yield each character with what the normalizer makes of the probe that holds it."""
    for batch in batches(chars):
        output = normalizer.normalize_str("\n".join(map(probe.format, batch)))
        yield from zip(batch, output.split("\n"), strict=True)


def changed_by(normalizer):
    return {char: output for char, output in answers(normalizer) if output != char}


def bert(**enabled):
    off = dict.fromkeys(["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"], False)
    return normalizers.BertNormalizer(**off | enabled)


def dropped_by_cleaning():
    cleaner = bert(clean_text=True)
    return [char for char in CHARS if not cleaner.normalize_str(char)]


def decomposed_by(normalizer, form):
    """Decompositions never change once published, so knowing which characters have one suffices."""
    changed = changed_by(normalizer)
    assert all(unicodedata.normalize(form, char) == output for char, output in changed.items())
    return changed


def reordered(decomposed):
    """The characters with a combining class: they trade places with the lowest or highest."""
    stable = [char for char in CHARS if char not in decomposed]
    probe = "\u0345{}\u0334"
    found = [c for c, out in answers(normalizers.NFD(), probe, stable) if out != probe.format(c)]
    assert all(map(unicodedata.combining, found))
    return found


def punctuation():
    splitter = pre_tokenizers.BertPreTokenizer()
    for batch in batches(CHARS):
        words = splitter.pre_tokenize_str("aa".join(["", *batch, ""]))
        yield from (word for word, _ in words if len(word) == 1)


def in_a_word_with(neighbour):
    """The characters that the byte-level pattern keeps together with this one."""
    splitter = pre_tokenizers.ByteLevel(add_prefix_space=False)
    for batch in batches(CHARS):
        words = splitter.pre_tokenize_str("".join(f"{neighbour}{char}\n" for char in batch))
        yield from (
            batch[start // 3] for _, (start, end) in words if (start % 3, end % 3) == (0, 2)
        )


def word_characters():
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.add_tokens([AddedToken("<>", single_word=True, normalized=False)])
    for batch in batches(CHARS):
        encoding = tokenizer.encode("".join(f"{char}<> " for char in batch))
        spans = zip(encoding.ids, encoding.offsets, strict=True)
        matched = {start // 4 for token, (start, _) in spans if token == 1}
        yield from (char for index, char in enumerate(batch) if index not in matched)


def cluster_counter():
    """A charsmap that writes one X for a grapheme under 6 bytes, else one for each character."""
    units = [0] * 1024
    units[0] = 256 << 10
    for byte in set(range(1, 256)) - {10}:
        units[256 ^ byte] = (256 ^ byte ^ 512) << 10 | 1 << 8 | byte
    units[512] = 1 << 31
    return normalizers.Precompiled(struct.pack("<1025I", 4096, *units) + b"X\0")


def grapheme_classes():
    counter = cluster_counter()

    def counting(count, probe, chars):
        return {c for c, output in answers(counter, probe, sorted(chars)) if len(output) == count}

    def joining(probe, chars):
        # The final accent makes the last letter a short grapheme, unless it joins what precedes.
        return counting(len(probe.format("?")) + 1, probe + ACUTE, chars)

    chars = set(CHARS) - {"\0", "\r"}
    trailing = counting(1, "a{}", chars)
    prepend = counting(1, "{}a", chars)
    bases = chars - trailing - prepend
    extend = joining(f"©{{}}{JOINER}©", trailing - {JOINER})
    linker = joining(f"{KA}{{}}{KA}", trailing)
    conjunct = joining(f"{KA}{VIRAMA}{{}}{KA}", extend) - linker
    vowel = joining("\u1161{}\u1161", bases)
    return {
        "CONTROL": counting(2, "{}" + ACUTE * 2, bases) | {"\0"},
        "PREPEND": prepend,
        "LINKER": linker,
        "CONJUNCT_EXTEND": conjunct,
        "OTHER_EXTEND": extend - conjunct - linker,
        "SPACING_MARK": trailing - extend - {JOINER},
        "PICTOGRAPH": joining(f"{{}}{JOINER}©", bases),
        "CONSONANT": joining(f"{{}}{VIRAMA}{KA}", bases),
        "JAMO_VOWEL": vowel,
    }


def boundaries(chars):
    """The code points at which membership flips."""
    codes = set(map(ord, chars))
    return sorted(codes ^ {code + 1 for code in codes})


def lowercase_runs():
    """Runs of (first, last, stride, lowercase of first), flattened."""
    changed = changed_by(normalizers.Lowercase())
    assert changed.pop("İ") == "i\u0307"
    runs = []
    for code, lower in ((ord(char), ord(output)) for char, output in changed.items()):
        if runs:
            first, last, stride, target = runs[-1]
            step = code - last
            if lower - code == target - first and (step == stride or (first == last and step == 2)):
                runs[-1] = [first, code, step, target]
                continue
        runs.append([code, code, 1, lower])
    return [number for run in runs for number in run]


def main():
    canonical = decomposed_by(normalizers.NFD(), "NFD")
    unaccented = answers(bert(strip_accents=True))
    sets = {
        "UNCLEAN": dropped_by_cleaning(),
        "CHINESE": changed_by(bert(handle_chinese_chars=True)),
        "PUNCTUATION": punctuation(),
        "WORD": word_characters(),
        "LETTER": in_a_word_with("a"),
        "NUMBER": in_a_word_with("0"),
        "NONSPACING_MARK": [char for char, output in unaccented if not output],
        "MARK": changed_by(normalizers.StripAccents()),
        "NFD": canonical,
        "NFKD": decomposed_by(normalizers.NFKD(), "NFKD"),
        "COMBINING": reordered(canonical),
        **grapheme_classes(),
    }
    tables = {name: boundaries(chars) for name, chars in sets.items()}
    tables["LOWERCASE_RUNS"] = lowercase_runs()
    source = (
        f'"""Unicode as tokenizers {tokenizers.__version__} sees it. '
        "Written by tools/make_unicode_tables.py.\n\n"
        "A set lists the code points at which membership flips, starting outside.\n"
        'LOWERCASE_RUNS lists first, last, stride and the lowercase of first, run after run.\n"""\n'
    )
    for name, numbers in tables.items():
        lines = textwrap.fill(" ".join(f"{number:x}" for number in numbers), 100)
        source += f'\n{name} = """\n{lines}\n"""\n'
    TARGET.write_text(source, encoding="utf-8")


if __name__ == "__main__":
    main()
