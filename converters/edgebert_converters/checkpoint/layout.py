"""Find where each part of a checkpoint lies, and name the weight files that no part uses."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from edgebert_converters.checkpoint import lora
from edgebert_converters.checkpoint.files import (
    ADAPTER_CONFIG,
    ADAPTER_WEIGHTS,
    MODEL_CONFIGS,
    MODEL_SETTINGS,
    SENTENCE_CONFIGS,
    SETFIT_CONFIG,
    SETFIT_HEAD,
    WEIGHT_FILES,
)
from edgebert_converters.checkpoint.findings import Config, Findings
from edgebert_converters.checkpoint.source import Source
from edgebert_runtime.errors import CheckpointError, option
from edgebert_runtime.tokenizer.files import VOCABULARY_FILES

_WEIGHTS = re.compile(r".*\.(safetensors|bin|pt|pth|ckpt|pkl|pickle|joblib|skops|npy|npz)")
_OWN_WEIGHTS = re.compile(r"(model|pytorch_model)(-\d+-of-\d+)?\.(safetensors|bin)")
# Exports of the same weights, and what a Trainer keeps in order to resume.
_IRRELEVANT = re.compile(
    r"(onnx|openvino|coreml|checkpoint-\d+|last-checkpoint)/.*"
    r"|(.*/)?(openvino_model.*|training_args|optimizer|scheduler|scaler|rng_state.*)\.\w+"
)
_ROUTERS = ("Router", "Asym")
_FOLDERS_SHOWN = 8


@dataclass(frozen=True)
class Folder:
    """One saved model. sentence-transformers once kept the encoder in a folder inside it."""

    root: Source
    encoder: Source

    @classmethod
    def find(cls, name: str, revision: str | None) -> "Folder":
        root = Source.find(name, revision)
        modules = sentence_modules(root)
        if routers := [kind for kind, _ in modules if kind in _ROUTERS]:
            raise CheckpointError(
                f"{root.name} has a sentence-transformers {routers[0]}, which sends queries and "
                "documents through different modules, and a model file holds one encoder. Save "
                "each route as a SentenceTransformer of its own, and convert those."
            )
        for kind, path in modules:
            if kind == "Transformer" and path not in ("", "."):
                inner = root.inner(path)
                if inner.has(*MODEL_CONFIGS, ADAPTER_CONFIG):
                    return cls(root, inner)
        return cls(root, root)

    @property
    def config(self) -> Config:
        return next(filter(None, map(self.encoder.json, MODEL_CONFIGS)), {})

    @property
    def sentence_file(self) -> str:
        """The name of the file with sentence-transformers' settings for the encoder."""
        return next(filter(self.encoder.json, SENTENCE_CONFIGS), SENTENCE_CONFIGS[0])

    @property
    def sentence_settings(self) -> Config:
        settings: Config = self.encoder.json(self.sentence_file)
        return settings

    def settle_sentence_files(self) -> None:
        """transformers caches none of these, so offline their absence may tell nothing."""
        if self.root.settle("modules.json"):
            dense = [path for kind, path in sentence_modules(self.root) if kind == "Dense"]
            for name in (MODEL_SETTINGS, *(f"{path}/config.json" for path in dense)):
                self.root.settle(name)
            self.encoder.first_of(SENTENCE_CONFIGS)

    @property
    def gives_states(self) -> bool:
        """Whether sentence-transformers runs the bare encoder, and not one with a head."""
        return self.sentence_settings.get("transformer_task") in (None, "feature-extraction")


@dataclass(frozen=True)
class Layout:
    own: Folder
    base: Folder  # holds the full weights; `own`, unless that is an adapter
    adapter: lora.Lora | None
    tokenizer: Source

    @classmethod
    def find(
        cls, name: str, revision: str | None, base: str | None, tokenizer: str | None
    ) -> "Layout":
        own = full = Folder.find(name, revision)
        adapter = lora.read_lora(own.encoder) if own.encoder.has(ADAPTER_CONFIG) else None
        if adapter:
            full = _find_base(own, adapter, base)
        elif base is not None:
            raise CheckpointError(
                f"{option('base')} is for an adapter, and {name} has no {ADAPTER_CONFIG}."
            )
        if not (own.config or full.config):
            raise _no_config(full.root)
        if tokenizer is not None:
            holder = Folder.find(tokenizer, None)
        else:
            holder = own if own.encoder.has(*VOCABULARY_FILES) else full
        if holder.encoder.has(*VOCABULARY_FILES):
            holder.encoder.settle("tokenizer_config.json")
        return cls(own, full, adapter, holder.encoder)

    def sentence_folder(self, embeds: bool, findings: Findings) -> Folder:
        """An adapter that was saved without such settings takes those of a base of its kind."""
        own, base = self.own, self.base
        labels = (own.config or base.config).get("id2label")
        # One output may be a cross-encoder's. Other heads are transformers' own, and whole.
        if embeds or (isinstance(labels, dict) and len(labels) == 1):
            base.settle_sentence_files()
        if own.root.has("modules.json"):
            own.settle_sentence_files()
        fits = base.root.has("modules.json") and base.gives_states == embeds
        if own.root.has("modules.json") or not fits:
            _note_outer_modules(own.root, findings)
            return own
        findings.notes.append(
            f"The sentence-transformers settings are those of the base, {base.root.name}."
        )
        return base

    def note_unused_files(self, findings: Findings) -> None:
        own, known = self.own, {SETFIT_HEAD}
        if own.root.has(SETFIT_CONFIG) and not own.root.has(SETFIT_HEAD):
            findings.ignored.append(f"It has SetFit's {SETFIT_CONFIG}, but lacks {SETFIT_HEAD}.")
        if self.adapter:
            known.update(str(PurePosixPath(own.encoder.path, name)) for name in ADAPTER_WEIGHTS)
        _note_unused_files(own, known, findings)
        if self.base.root.folder.resolve() != own.root.folder.resolve():
            _note_unused_files(self.base, set(), findings)


def checkpoint_state(name: str, revision: str | None) -> list[object]:
    """Changes whenever something that a conversion reads does, an adapter's base included."""
    folders = [own := Folder.find(name, revision)]
    if own.encoder.has(ADAPTER_CONFIG):
        folders.append(_find_base(own, lora.Lora(own.encoder.json(ADAPTER_CONFIG), {}), None))
    return [folder.root.commit or _file_stamps(folder.root) for folder in folders]


def _file_stamps(source: Source) -> list[tuple[str, int, int]]:
    parts = {"", *(path for _, path in sentence_modules(source))}
    files = sorted(file for part in parts for file in (source.folder / part).glob("*"))
    stats = {str(file.resolve()): file.stat() for file in files if file.is_file()}
    return [(file, stat.st_size, stat.st_mtime_ns) for file, stat in stats.items()]


def sentence_modules(source: Source) -> list[tuple[str, str]]:
    """Each sentence-transformers module's kind and folder."""
    entries = [e if isinstance(e, dict) else {} for e in source.json("modules.json", list)]
    return [(str(e.get("type")).rpartition(".")[2], str(e.get("path") or "")) for e in entries]


def _find_base(own: Folder, adapter: lora.Lora, given: str | None) -> Folder:
    # transformers takes the weights beside an adapter in a folder, but not on the Hub.
    complete = own.encoder.commit is None and own.config and own.encoder.has(*WEIGHT_FILES)
    if given is not None:
        return Folder.find(given, None)
    if complete:
        return own
    advice = "Give the model that the adapter was trained on to `edgebert convert --base`."
    if not adapter.base_name:
        raise CheckpointError(f"{own.root.name} is an adapter that names no base. {advice}")
    try:
        return Folder.find(adapter.base_name, adapter.base_revision)
    except CheckpointError as error:
        raise CheckpointError(f"{own.root.name} is an adapter. {error} {advice}") from error


def _no_config(source: Source) -> CheckpointError:
    """Says what the folder is instead, where its files tell."""
    if kinds := [kind for kind, _ in sentence_modules(source) if kind]:
        if "Transformer" not in kinds:
            return CheckpointError(
                f"{source.name} has no Transformer among its sentence-transformers modules "
                f"{kinds}, and edgebert runs only those."
            )
    elif inner := _inner_models(source):
        listed = ", ".join(inner[-_FOLDERS_SHOWN:])
        if len(inner) > _FOLDERS_SHOWN:
            listed = f"{len(inner) - _FOLDERS_SHOWN} others, {listed}"
        best = _best_checkpoint(source, inner)
        chosen = best or inner[-1]
        return CheckpointError(
            f"{source.name} is no model itself, but holds {listed}. "
            + (f"The Trainer found {best} the best. " if best else "")
            + (
                f"Download one, such as {chosen}, and give its folder."
                if source.commit
                else f"Give one of them, such as {source.folder / chosen}."
            )
        )
    return CheckpointError(
        f"{source.name} has no config.json. Save the model with save_pretrained."
    )


def _inner_models(source: Source) -> list[str]:
    """Shorter names first, which puts a Trainer's checkpoints in the order of their steps."""
    paths = map(PurePosixPath, source.listing())
    names = {str(p.parent) for p in paths if p.name in (*MODEL_CONFIGS, ADAPTER_CONFIG)} - {"."}
    return sorted(names, key=lambda name: (len(name), name))


def _best_checkpoint(source: Source, names: list[str]) -> str | None:
    with suppress(CheckpointError):
        state = source.json(f"{names[-1]}/trainer_state.json")
        best = re.split(r"[/\\]", str(state.get("best_model_checkpoint")))[-1]
        return best if best in names else None
    return None


def _note_outer_modules(source: Source, findings: Findings) -> None:
    """`0_Transformer` converts by itself, but is only a part of its model."""
    folder = source.folder.resolve()
    if folder.name.endswith("_Transformer") and (folder.parent / "modules.json").is_file():
        findings.notes.append(
            f"{folder.name} holds the encoder alone. For its pooling too, convert {folder.parent}."
        )


def _note_unused_files(folder: Folder, known: set[str], findings: Findings) -> None:
    dense = (path for kind, path in sentence_modules(folder.root) if kind == "Dense")
    read = {PurePosixPath(path) for path in (folder.encoder.path, *dense)}
    unused = [
        name
        for name in folder.root.listing()
        if _WEIGHTS.fullmatch(name) and not (name in known or _IRRELEVANT.fullmatch(name))
        if not ((path := PurePosixPath(name)).parent in read and _OWN_WEIGHTS.fullmatch(path.name))
    ]
    findings.ignore(f"These weight files of {folder.root.name}", unused)
