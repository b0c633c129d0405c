"""Tasks that a tiny model can learn in seconds, and tiny models that have learned them."""

import functools
import random

import edgebert
import tiny

_WORDS = [word for word in tiny.vocabulary()[-400:] if word.islower() and len(word) > 2]
GOOD, BAD, NAMES, FILLERS = _WORDS[:3], _WORDS[3:6], _WORDS[6:12], _WORDS[12:24]
# Enough to learn the tasks, and bounded by steps, so that no result depends on the clock.
QUICK = {"epochs": 8, "batch_size": 16, "learning_rate": 4e-3, "threads": 1, "device": "cpu"}


def _sentence(chooser, *keywords):
    words = [*chooser.choices(FILLERS, k=chooser.randint(2, 4)), *keywords]
    return " ".join(chooser.sample(words, len(words)))


def _single_label(chooser):
    label, keywords = chooser.choice([("good", GOOD), ("bad", BAD)])
    return {"text": _sentence(chooser, chooser.choice(keywords)), "label": label}


def _pairs(chooser):
    """The label is in the second text alone."""
    record = _single_label(chooser)
    return {**record, "text": _sentence(chooser), "text_pair": record["text"]}


def _multi_label(chooser):
    present = {
        name: word for name, word in (("a", GOOD[0]), ("b", BAD[0])) if chooser.random() < 0.5
    }
    return {"text": _sentence(chooser, *present.values()), "label": list(present)}


def _regression(chooser):
    keyword, value = chooser.choice([(BAD[0], 1000.5), (NAMES[0], 1200.5), (GOOD[0], 1400.5)])
    return {"text": _sentence(chooser, keyword), "label": value}


def _tagging(chooser):
    """A word is a name only when it is capitalised, so a model has to see case."""
    name, common_noun = chooser.choice(NAMES).capitalize(), chooser.choice(NAMES)
    words = _sentence(chooser, name, common_noun).split()
    return {"tokens": words, "tags": ["B-PER" if word == name else "O" for word in words]}


_MAKERS = {
    "single_label": _single_label,
    "pairs": _pairs,
    "multi_label": _multi_label,
    "regression": _regression,
    "tagging": _tagging,
}


def records(task, count=240, seed=0):
    chooser = random.Random(seed)
    return [_MAKERS[task](chooser) for _ in range(count)]


def texts(task, count=240, seed=1):
    """Without labels: strings, or pairs of them."""
    found = records(task, count, seed)
    if task == "tagging":
        return [" ".join(record["tokens"]) for record in found]
    return [(r["text"], r["text_pair"]) if task == "pairs" else r["text"] for r in found]


@functools.cache
def teacher(task, encoder):
    """The report of a trained model, its file, and its Hugging Face checkpoint."""
    file, folder = (encoder.parent / f"{task}-teacher{suffix}" for suffix in (".ebert", ""))
    report = edgebert.train(encoder, file, data=records(task), save_checkpoint=folder, **QUICK)
    return report, file, folder


@functools.cache
def uncased_encoder(beside):
    """An encoder that lower-cases, and numbers its vocabulary unlike the teachers."""
    folder = beside.parent / "uncased"
    tiny.save_checkpoint(folder, "bert", "bare")
    tokens = tiny.vocabulary()
    lower = [token for token in tokens[5:] if token == token.lower()]
    (folder / "vocab.txt").write_text("\n".join([*tokens[:5], *reversed(lower)]), encoding="utf-8")
    tiny.edit_json(folder / "tokenizer_config.json", do_lower_case=True)
    return folder
