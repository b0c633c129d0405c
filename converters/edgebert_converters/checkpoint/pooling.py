"""How a sentence-transformers checkpoint turns hidden states into one vector."""

from edgebert_converters.checkpoint.settings import Findings
from edgebert_converters.checkpoint.source import Source
from edgebert_runtime.spec import Head, Pooling

_POOLINGS: dict[str, Pooling] = {
    "mean": "mean",
    "mean_tokens": "mean",
    "cls": "first",
    "cls_token": "first",
    "max": "max",
    "max_tokens": "max",
}


def read_embedding_head(source: Source, findings: Findings) -> Head:
    """A checkpoint that says nothing gets the plain mean, as sentence-transformers gives it."""
    pooling: Pooling = "mean"
    normalize = False
    for module in source.json("modules.json", list):
        entry = module if isinstance(module, dict) else {}
        kind = str(entry.get("type")).rpartition(".")[2]
        if kind == "Pooling":
            pooling = _read_pooling(source, str(entry.get("path")), findings)
        elif kind == "Normalize":
            normalize = True
        elif kind != "Transformer":
            findings.reasons.append(f"its sentence-transformers module {kind!r} is not supported")
    settings = source.json("config_sentence_transformers.json")
    if settings.get("default_prompt_name"):
        findings.reasons.append("it puts a default prompt before each text, which is not supported")
    return Head("embedding", pooling=pooling, normalize=normalize)


def _read_pooling(source: Source, folder: str, findings: Findings) -> Pooling:
    config = source.json(f"{folder}/config.json")
    flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    mode = config.get("pooling_mode") or "+".join(flags).replace("pooling_mode_", "")
    if str(mode) not in _POOLINGS:
        findings.reasons.append(f"its pooling is {mode!r}; supported: mean, cls, max")
    return _POOLINGS.get(str(mode), "mean")
