"""Tiny random checkpoints, saved by transformers itself."""

import json
import re
import string
from collections import Counter

import numpy as np

from edgebert_converters.sample_texts import sample_texts

FAMILIES = ("bert", "distilbert", "albert")
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
# Our name -> transformers' class, its labels and its problem type.
HEADS = {
    "single_label": ("ForSequenceClassification", ["bad", "fine", "good"], None),
    "multi_label": ("ForSequenceClassification", ["a", "b", "c"], "multi_label_classification"),
    "regression": ("ForSequenceClassification", ["LABEL_0"], None),
    "tagging": ("ForTokenClassification", TAGS, None),
    "bare": ("ForMaskedLM", None, None),
}
MAX_LENGTH = 48
_SIZES = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 64}
_SETTINGS = {
    "bert": ("Bert", {**_SIZES, "num_hidden_layers": 2}),
    "distilbert": ("DistilBert", {"dim": 32, "n_heads": 2, "hidden_dim": 64, "n_layers": 2}),
    "albert": ("Albert", {**_SIZES, "num_hidden_layers": 3, "embedding_size": 16}),
}


def vocabulary():
    """Cased WordPiece: the commonest words of the built-in texts, and letters for the rest."""
    counts = Counter(re.findall(r"[A-Za-z]{2,}", " ".join(sample_texts())))
    letters = string.ascii_letters + string.digits + "éãéタワー"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, "東", "京"]
    tokens += [*letters, *(f"##{letter}" for letter in letters)]
    return list(dict.fromkeys([*tokens, *(word for word, _ in counts.most_common(400))]))


def save_tokenizer(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vocab.txt").write_text("\n".join(vocabulary()) + "\n", encoding="utf-8")
    settings = {"do_lower_case": False, "tokenizer_class": "BertTokenizer"}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


def build_model(family, head, **settings):
    import torch
    import transformers

    prefix, sizes = _SETTINGS[family]
    suffix, labels, problem = HEADS[head]
    if labels:
        settings = {"id2label": dict(enumerate(labels)), "problem_type": problem, **settings}
    sizes = {**sizes, "vocab_size": len(vocabulary()), "max_position_embeddings": MAX_LENGTH}
    config = getattr(transformers, f"{prefix}Config")(**{**sizes, **settings})
    torch.manual_seed(0)
    model = getattr(transformers, prefix + suffix)(config).eval()
    # transformers starts biases at zero and gains at one, which would hide a dropped one.
    with torch.no_grad():
        for name, tensor in model.named_parameters():
            if tensor.ndim == 2:
                tensor.normal_(0, (3 if "classifier" in name else 1) * tensor.shape[1] ** -0.5)
            else:
                tensor.normal_(1 if name.endswith("weight") else 0, 0.1)
    return model


def save_checkpoint(folder, family="bert", head="single_label", **settings):
    """Returns the transformers model that was saved."""
    model = build_model(family, head, **settings)
    model.save_pretrained(folder)
    save_tokenizer(folder)
    return model


def edit_json(path, **changes):
    """Set keys in a JSON file; None removes one."""
    content = {**json.loads(path.read_text()), **changes}
    kept = {key: value for key, value in content.items() if changes.get(key, True) is not None}
    path.write_text(json.dumps(kept))


def torch_output(model, ids, type_ids):
    """Logits, or the last hidden states of a model with no task head, for one row."""
    import torch

    inputs = {"input_ids": torch.tensor([ids])}
    if model.config.model_type != "distilbert":
        inputs["token_type_ids"] = torch.tensor([type_ids])
    runner = model if "Classification" in type(model).__name__ else model.base_model
    with torch.no_grad():
        return np.asarray(runner(**inputs)[0][0].float())
