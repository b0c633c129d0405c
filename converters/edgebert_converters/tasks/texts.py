"""Texts that several tasks are verified and exported on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from edgebert_converters.built_in import Passage, sample_pairs, sample_passages, sample_texts
from edgebert_converters.scoring.readings import Text
from edgebert_runtime.tasks.model import Model

_CANDIDATES = 4  # how many options or passages each question is judged on

# After the plain ones, each holds something that ports of tokenizers get wrong.
PORT_TEXTS = (
    "A small, sharp and very funny film.",
    "The plot is dull and the acting is worse.",
    "Ada Lovelace moved from London to Paris to work for Siemens.",
    "Wojciechowski flew to Ouagadougou.",
    "It's well-known: they don't pay $1,299.50 (plus tax) at www.example.com!",
    "",
    "  Tabs\tand\nline breaks,\u00a0and   runs of spaces ",
    "🙂🙂 José lives in São Paulo",
    "🙂🙂 Jose\u0301 lives in Sa\u0303o Paulo",
    "Ångström naïve İstanbul ﬁn ΟΔΟΣ",
    "東京タワー and 한국어",
    "a\u200bb and a\u0000b",
    "[SEP] typed in the text",
)
PORT_PAIRS = (
    Text("Where does Ada live?", "Ada lives in Paris."),
    Text("The shop is closed.", "The shop is open all night."),
)


def for_ports(model: Model) -> list[Text]:
    return [*map(Text, PORT_TEXTS), *(PORT_PAIRS if model.reads_pairs else ())]


def plain(with_pairs: bool) -> list[Text]:
    texts = [Text(text) for text in sample_texts()]
    if with_pairs:  # nothing in a checkpoint says whether it was trained on pairs
        texts = [*texts[:400], *(Text(*pair) for pair in sample_pairs()[:80])]
    return texts


def candidates(with_pairs: bool) -> list[Text]:
    passages = sample_passages()
    return [Text(ask, say) for one in passages for ask in one.questions for say in one.sentences]


def with_candidates(model: Model, texts: Sequence[Text]) -> Iterator[Text]:
    """Each first text with its own partners, topped up with those of the texts that follow."""
    groups: dict[str, list[str]] = defaultdict(list)
    for text, pair in texts:
        groups[text] += [] if pair is None else [pair]
    first_partners = [own[0] if own else text for text, own in groups.items()]
    for at, (text, own) in enumerate(islice(groups.items(), max(len(texts) // _CANDIDATES, 40)), 1):
        others = (first_partners[(at + step) % len(first_partners)] for step in range(_CANDIDATES))
        yield from (
            Text(text, pair) for pair in islice(dict.fromkeys([*own, *others]), _CANDIDATES)
        )


def neighbouring_passages() -> Iterator[tuple[Passage, Passage]]:
    passages = sample_passages()
    return pairwise([*passages, passages[0]])
