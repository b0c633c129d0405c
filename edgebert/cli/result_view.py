"""One result of `run`, for people."""

from edgebert.cli import terminal
from edgebert.cli.tasks import Result
from edgebert_converters.data import Example


def show_result(example: Example, result: Result) -> None:
    texts = [example.text] if example.pair is None else [example.text, example.pair]
    if "entities" in result:
        terminal.show(*texts)
        for entity in result["entities"]:
            terminal.show("", entity["label"], _score(entity), _place(entity), entity["text"])
        if not result["entities"]:
            terminal.show("", "(no entities)")
    elif "answer" in result:
        terminal.show(example.text)
        if not result["answer"]:
            terminal.show("", _score(result), "(no answer)")
        for span in result["spans"] if result["answer"] or len(result["spans"]) > 1 else ():
            terminal.show("", _score(span), _place(span), span["text"])
    elif "masks" in result:
        terminal.show(*texts)
        for mask in result["masks"]:
            for suggestion in mask["suggestions"]:
                terminal.show("", _score(suggestion), _place(mask), suggestion["word"])
    elif "vector" in result:
        terminal.show(" ".join(f"{value:.5g}" for value in result["vector"]), *texts)
    elif "option" in result:
        terminal.show(result["option"], _score(result), *texts)
    elif "labels" not in result:
        terminal.show(_score(result), *texts)
    elif result["value"] is not None:
        terminal.show(*(f"{value:.4f}" for value in result["logits"]), *texts)
    else:
        scores = ", ".join(f"{result['scores'][label]:.4f}" for label in result["labels"])
        terminal.show(", ".join(result["labels"]) or "(no label)", scores, *texts)


def _score(found: Result) -> str:
    return f"{found['score']:.4f}"


def _place(found: Result) -> str:
    return f"{found['start']}-{found['end']}"
