"""How much personal data redaction hides, how much else, and entities in text of any case.

python -m bench.redaction [TABLE ...] [--split dev|test] [--limit N] [--model FILE]

The table `personal` has a column for Presidio where spaCy's en_core_web_lg is installed.
"""

import argparse
import json
import re
import statistics
import time
from importlib.util import find_spec

import numpy as np

import edgebert
from bench.common import DATA, converted, print_table, spread
from bench.documents import LONG, documents, parsed, tagged, text_f1
from edgebert_runtime.text.recasing import in_lower_case, in_upper_case

IDENTIFIERS = (
    "CREDIT_CARD", "PHONE_NUMBER", "EMAIL_ADDRESS", "IBAN_CODE", "US_SSN", "IP_ADDRESS",
    "DOMAIN_NAME", "URL", "US_DRIVER_LICENSE",
)  # fmt: skip
# Each row's types, how the texts are changed, and whether only people are asked for.
PERSONAL = {
    "Cards, phones, e-mails, IBANs, SSNs, IPs, URLs and licences": (IDENTIFIERS, str, False),
    "Street addresses": (["STREET_ADDRESS"], str, False),
    "People": (["PERSON"], str, False),
    "People, in lower case": (["PERSON"], in_lower_case, False),
    "People, in upper case, asking only for people": (["PERSON"], in_upper_case, True),
}
THRESHOLDS = (0.5, 0.1, 0.01, 0.001)
# The data does not mark these, and they are meant to be hidden.
UNMARKED_IDENTIFIER = re.compile(r"\d|@|://|www\.|\.(?:com|org|net|gov|edu)\b", re.IGNORECASE)
NOTE_WORDS, KEYSTROKES = 3000, 30


def ours(tag, **keywords):
    """A function from texts to the places that are hidden in each."""

    def hide(texts, only_people=False):
        found = tag.redactions(texts, labels=["PER"] if only_people else None, **keywords)
        return [[(entity.start, entity.end) for entity in row] for row in found]

    return hide


def presidio():
    """The same for Presidio, with its default recognizers and spaCy model."""
    import tldextract
    from presidio_analyzer import AnalyzerEngine

    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=())  # or it downloads a list
    engine = AnalyzerEngine()

    def hide(texts, only_people=False):
        found = (engine.analyze(text, "en", ["PERSON"] if only_people else None) for text in texts)
        return [[(result.start, result.end) for result in row] for row in found]

    return hide


def mask(text, places):
    covered = np.zeros(len(text), bool)
    for start, end in places:
        covered[start:end] = True
    return covered


def wholly_hidden(text, hidden, start, end):
    return all(hidden[at] or not text[at].isalnum() for at in range(start, end))


def personal_hidden(hide, rows, types, change, only_people):
    """Whether each span of those types is wholly hidden."""
    rows = [row for row in rows if any(kind in types for _, _, kind in row["label"])]
    texts = [change(row["text"]) for row in rows]
    return [
        wholly_hidden(text, mask(text, places), start, end)
        for row, text, places in zip(rows, texts, hide(texts, only_people), strict=True)
        for start, end, kind in row["label"]
        if kind in types
    ]


def web_hidden(hide, texts):
    """Whether each entity is wholly hidden, and whether any of each other word is."""
    entities, others = [], []
    for (text, words, gold), places in zip(texts, hide([t for t, _, _ in texts]), strict=True):
        hidden, named = mask(text, places), mask(text, [span[1:] for span in gold])
        entities += [wholly_hidden(text, hidden, start, end) for _, start, end in gold]
        for start, end in words:
            word = text[start:end]
            if any(map(str.isalpha, word)) and not (
                named[start] or UNMARKED_IDENTIFIER.search(word)
            ):
                others.append(hidden[start:end].any())
    return entities, others


def share(flags):
    return f"{np.mean(flags):.1%}"


def personal(tag, options):
    lines = (DATA / "pii" / f"{options.split}.jsonl").read_text("utf-8").splitlines()
    rows = spread(map(json.loads, lines), options.limit)
    web = list(documents(tagged("uner_ewt", options), LONG))
    hiders = {"edgebert": ours(tag)} | (
        {"Presidio": presidio()} if find_spec("en_core_web_lg") else {}
    )
    columns = [
        [*(personal_hidden(hide, rows, *row) for row in PERSONAL.values()), *web_hidden(hide, web)]
        for hide in hiders.values()
    ]
    names = [*PERSONAL, "Web text: entities", "Web text: other words"]
    table = [
        [name, len(row[0]), *map(share, row)] for name, *row in zip(names, *columns, strict=True)
    ]
    print_table(["Hidden", "Count", *hiders], table)


def thresholds(tag, options):
    web = list(documents(tagged("uner_ewt", options), LONG))
    rows = [[at, *map(share, web_hidden(ours(tag, threshold=at), web))] for at in THRESHOLDS]
    print_table(["Threshold", "Entities wholly hidden", "Other words hidden"], rows)


def cases(tag, options):
    texts = list(documents(tagged("conll2003", options), 1))
    changes = {"As typed": str, "Lower case": in_lower_case, "Upper case": in_upper_case}
    rows = [
        [name, text_f1(tag, texts, change), text_f1(tag, texts, change, recase=False)]
        for name, change in changes.items()
    ]
    print_table(["Entity F1 on CoNLL sentences", "By default", "With recase=False"], rows)


def keystrokes(tag, options):
    """A letter is typed at even steps through a note. Times are the CPU's."""
    note = ""
    for text, _, _ in documents(tagged("uner_ewt", options), LONG, None):
        if len(note.split()) < NOTE_WORDS:
            note += f"{text}\n\n"
    note = "".join(re.findall(r"\S+\s*", note)[:NOTE_WORDS])

    def milliseconds(call, text):
        start = time.process_time()
        call(text)
        return 1000 * (time.process_time() - start)

    retag, times = tag.incremental(), []
    retag(note)
    for at in spread(range(len(note)), KEYSTROKES):
        note = f"{note[:at]}e{note[at:]}"
        times.append(milliseconds(retag, note))
    whole, one = min(milliseconds(tag, note) for _ in range(2)), statistics.median(times)
    row = [
        f"{whole:.0f}",
        f"{one:.1f}",
        f"1/{whole / one:.0f}",
        f"{milliseconds(tag.redact, note):.0f}",
    ]
    print_table(["Whole note, ms", "Median keystroke, ms", "Share", "Redacting it, ms"], [row])


TABLES = {table.__name__: table for table in (personal, thresholds, cases, keystrokes)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", metavar="FILE", help="default: dslim/bert-base-NER")
    options = parsed(parser, TABLES)
    with edgebert.Tagger(options.model or converted("ner"), threads=1) as tag:
        for name in options.tables or TABLES:
            TABLES[name](tag, options)


if __name__ == "__main__":
    main()
