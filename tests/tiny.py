"""Tiny random checkpoints, saved by transformers itself."""

import json
import re
import string
from collections import Counter

import numpy as np
from safetensors.numpy import save_file

from edgebert_converters.built_in import sample_texts
from edgebert_runtime.format.stored_head import read_head

FAMILIES = ("bert", "distilbert", "albert")
ALL_FAMILIES = (
    *FAMILIES,
    *("roberta", "xlm-roberta", "camembert", "electra", "mpnet", "deberta-v2", "deberta-v3"),
    "modernbert",
)
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
# Our name -> transformers' class, its labels and its problem type.
HEADS = {
    "single_label": ("ForSequenceClassification", ["bad", "fine", "good"], None),
    "multi_label": ("ForSequenceClassification", ["a", "b", "c"], "multi_label_classification"),
    "regression": ("ForSequenceClassification", ["LABEL_0"], None),
    "tagging": ("ForTokenClassification", TAGS, None),
    "bare": ("ForMaskedLM", None, None),
}
# These are named as `--task` names them. The last two are only BERT's and only ALBERT's.
TASK_HEADS = {
    "answering": ("ForQuestionAnswering", None, None),
    "multiple-choice": ("ForMultipleChoice", None, None),
    "fill-mask": ("ForMaskedLM", None, None),
    "reranking": HEADS["regression"],
    "next-sentence": ("ForPreTraining", None, None),
    "sentence-order": ("ForPreTraining", None, None),
}
MAX_LENGTH = 48
_SIZES = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 64}
_TWO_LAYERS = {**_SIZES, "num_hidden_layers": 2}
_ROBERTA = {
    **_TWO_LAYERS,
    "type_vocab_size": 1,
    "pad_token_id": 0,
    "max_position_embeddings": MAX_LENGTH + 1,
}
_DEBERTA = {
    **_TWO_LAYERS,
    "relative_attention": True,
    "position_biased_input": False,
    "position_buckets": 16,
    "pos_att_type": "p2c|c2p",
    "share_att_key": True,
    "norm_rel_ebd": "layer_norm",
}
# A global layer and two local ones, whose windows are shorter than most texts.
_MODERNBERT = {
    **_SIZES,
    "num_hidden_layers": 3,
    "local_attention": 10,
    "classifier_pooling": "mean",
    "pad_token_id": 0,
    **dict.fromkeys(("cls_token_id", "bos_token_id"), 2),
    **dict.fromkeys(("sep_token_id", "eos_token_id"), 3),
}
_SETTINGS = {
    "bert": ("Bert", _TWO_LAYERS),
    "distilbert": ("DistilBert", {"dim": 32, "n_heads": 2, "hidden_dim": 64, "n_layers": 2}),
    "albert": ("Albert", {**_SIZES, "num_hidden_layers": 3, "embedding_size": 16}),
    "roberta": ("Roberta", _ROBERTA),
    "xlm-roberta": ("XLMRoberta", _ROBERTA),
    "camembert": ("Camembert", _ROBERTA),
    "electra": ("Electra", {**_TWO_LAYERS, "embedding_size": 16}),
    "mpnet": ("MPNet", {**_TWO_LAYERS, "max_position_embeddings": MAX_LENGTH + 2}),
    "deberta-v2": ("DebertaV2", {**_DEBERTA, "conv_kernel_size": 3, "conv_act": "gelu"}),
    "deberta-v3": ("DebertaV2", _DEBERTA),
    "modernbert": ("ModernBert", _MODERNBERT),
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
    suffix, labels, problem = (HEADS | TASK_HEADS)[head]
    if labels:
        settings = {"id2label": dict(enumerate(labels)), "problem_type": problem, **settings}
    sizes = {"vocab_size": len(vocabulary()), "max_position_embeddings": MAX_LENGTH, **sizes}
    config = getattr(transformers, f"{prefix}Config")(**{**sizes, **settings})
    torch.manual_seed(0)
    model = getattr(transformers, prefix + suffix)(config).eval()
    # transformers starts biases at zero and gains at one, which would hide a dropped one.
    with torch.no_grad():
        for name, tensor in model.named_parameters():
            if tensor.ndim >= 2:
                is_output = "classifier" in name and "classifier.dense" not in name
                tensor.normal_(0, (3 if is_output else 1) * tensor[0].numel() ** -0.5)
            else:
                tensor.normal_(1 if name.endswith("weight") else 0, 0.1)
    return model


def save_checkpoint(folder, family="bert", head="single_label", **settings):
    """Returns the transformers model that was saved."""
    model = build_model(family, head, **settings)
    model.save_pretrained(folder)
    save_tokenizer(folder)
    return model


def save_sentence_modules(folder, pooling=None, dense=(), normalize=False):
    """Add sentence-transformers' files. `dense` holds each layer's size and torch activation."""
    modules, size = {"": "Transformer", "1_Pooling": "Pooling"}, _SIZES["hidden_size"]
    configs = {"1_Pooling": pooling or {"pooling_mode_mean_tokens": True}}
    for outputs, activation in dense:
        name = f"{len(modules)}_Dense"
        modules[name], configs[name] = "Dense", {"activation_function": f"torch.nn.{activation}"}
        weight = np.random.default_rng(0).normal(0, size**-0.5, (outputs, size)).astype(np.float32)
        (folder / name).mkdir()
        tensors = {"linear.weight": weight, "linear.bias": weight[:, 0].copy()}
        save_file(tensors, folder / name / "model.safetensors")
        size = outputs
    if normalize:
        modules[f"{len(modules)}_Normalize"] = "Normalize"
    for name, config in configs.items():
        (folder / name).mkdir(exist_ok=True)
        (folder / name / "config.json").write_text(json.dumps(config))
    listed = [{"path": p, "type": f"sentence_transformers.models.{k}"} for p, k in modules.items()]
    (folder / "modules.json").write_text(json.dumps(listed))


def edit_json(path, **changes):
    """Set keys in a JSON file; None removes one."""
    content = {**json.loads(path.read_text()), **changes}
    kept = {key: value for key, value in content.items() if changes.get(key, True) is not None}
    path.write_text(json.dumps(kept))


def task_of(head):
    """The `task` to convert a head's checkpoint with."""
    return head if head in TASK_HEADS else None


def torch_output(model, ids, type_ids, task=None):
    """Logits, or the last hidden states of a model with no task head, for one row."""
    import torch

    inputs = {"input_ids": torch.tensor([ids]), "attention_mask": torch.ones(1, len(ids)).long()}
    if getattr(model.config, "type_vocab_size", 0) > 1:
        inputs["token_type_ids"] = torch.tensor([type_ids])
    name = type(model).__name__
    if "MultipleChoice" in name:
        inputs = {key: value[None] for key, value in inputs.items()}
    bare = task is None and name.endswith(("MaskedLM", "PreTraining"))
    with torch.no_grad():
        outputs = (model.base_model if bare else model)(**inputs)
    if "QuestionAnswering" in name:
        return np.asarray(torch.stack(outputs[:2], dim=-1)[0].float())
    return np.asarray(outputs[task in ("next-sentence", "sentence-order")][0].float())


def head(task, **settings):
    """A head from the flat settings that a file stores."""
    return read_head({"spec": {"head": {"task": task, **settings}}})
