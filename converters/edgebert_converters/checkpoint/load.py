"""From a Hub name or a folder to a float network, its tokenizer and its provenance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from edgebert_converters.checkpoint import heads, pooling, sentence_settings, setfit, settings
from edgebert_converters.checkpoint.families.family import Family
from edgebert_converters.checkpoint.files import SETFIT_HEAD
from edgebert_converters.checkpoint.findings import Config, Findings
from edgebert_converters.checkpoint.layout import Folder, Layout
from edgebert_converters.checkpoint.lora import MERGE_ADVICE
from edgebert_converters.checkpoint.score_functions import score_functions
from edgebert_converters.checkpoint.tensor_files import read_tensors
from edgebert_converters.checkpoint.tensors import Tensors
from edgebert_converters.checkpoint.weights import BUFFERS, read_encoder
from edgebert_converters.tasks import TASKS
from edgebert_converters.tasks.task import Task
from edgebert_runtime.errors import CheckpointError, option
from edgebert_runtime.format.head import Head, Problem
from edgebert_runtime.format.modelfile import ModelFile, is_model_file
from edgebert_runtime.format.spec import SHORTEST_LIMIT, Array, Network, Spec
from edgebert_runtime.format.tasks import TASKS as FILE_TASKS
from edgebert_runtime.tokenizer import Tokenizer
from edgebert_runtime.tokenizer.files import VOCABULARY_FILES

_PADDING_ROWS = 128  # by which a word table may be rounded up


@dataclass(frozen=True)
class Checkpoint:
    network: Network
    tokenizer: Tokenizer
    # Stored in the model file: source, revision, licence, max_length_from.
    origin: Mapping[str, Any]
    notes: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()  # those of the notes that name what went unused
    assumes_softmax: bool = False  # nothing says whether its classifier is multi-label


@dataclass(frozen=True, kw_only=True)
class _Request:
    """The flags of `convert` that say how to read a checkpoint."""

    revision: str | None = None
    base: str | None = None
    tokenizer: str | None = None
    task: str | None = None
    labels: Sequence[str] | None = None
    problem: Problem | None = None
    max_length: int | None = None
    dimensions: int | None = None
    # For training: keeps a bare encoder's pooler, for a new classifier to start from.
    with_pooler: bool = False

    def adjusted(self, head: Head, findings: Findings) -> Head:
        return heads.adjust_head(head, self.task, self.labels, self.problem, findings)


def load_checkpoint(name: str, **flags: Any) -> Checkpoint:
    """`name` is a Hub name, a folder, or a model file, whose network may be int8 already."""
    request = _Request(**flags)
    return _reload(name, request) if is_model_file(name) else _Loading(name, request).run()


class _Loading:
    """Everything that the small files can tell is checked before the weights are downloaded."""

    def __init__(self, name: str, request: _Request) -> None:
        self.name, self.request, self.findings = name, request, Findings()
        self.layout = Layout.find(name, request.revision, request.base, request.tokenizer)
        self.config, self.tensors = _read_config(self.layout)

    def run(self) -> Checkpoint:
        request, layout, findings = self.request, self.layout, self.findings
        family = settings.read_family(self.config, findings)
        tokenizer = self.read_tokenizer()
        if family is None:
            findings.refuse_if_any(self.name)
        assert family
        if layout.adapter:
            self.config = layout.adapter.model_config(self.config, family)
        is_setfit = layout.own.root.has(SETFIT_HEAD) and request.task in (None, "classification")
        linear = setfit.read_setfit(layout.own.root, findings) if is_setfit else None
        wanted = "embedding" if is_setfit else request.task
        task = heads.choose_head(self.config, family, wanted, findings)
        folder = layout.sentence_folder(task.saved_head is None, findings)
        spec, block_paths = settings.read_spec(
            self.config, family, self.read_head(family, task, folder), findings
        )
        spec, limit_from = self.with_limits(spec, folder)
        if task.labels is not None and not is_setfit:
            request.adjusted(spec.head, findings)
        findings.refuse_if_any(self.name)
        assert tokenizer

        network = self.read_network(family, task, spec, block_paths, folder)
        network = pooling.with_dimensions(network, request.dimensions, findings)
        if linear:
            network = self.with_setfit_head(network, linear)
        else:
            network = network.with_head(self.final_head(network))
        tokenizer = sentence_settings.with_stated_casing(tokenizer, folder)
        if network.spec.head.output in ("token logits", "word states"):  # they read all of a text
            tokenizer = tokenizer.truncating(left=False)
        _check_tables(network, tokenizer, findings)
        findings.refuse_if_any(self.name)
        spare_rows = len(network.weights["embeddings.words.weight"]) - tokenizer.vocab_size
        if request.tokenizer is not None and spare_rows > _PADDING_ROWS:
            findings.notes.append(
                f"The tokenizer has {spare_rows} fewer tokens than the model's table. Check that "
                f"{option('tokenizer')} names the one that it was trained with."
            )
        self.note_unused(folder)
        for_sentences = task.saved_head is None and bool(folder.sentence_settings)
        origin = {
            **self.origin(folder, network.spec.head),
            "max_length_from": limit_from,
            **({"sentence_embedder": True} if for_sentences else {}),
        }
        head, stated = network.spec.head, request.problem or self.config.get("problem_type")
        is_plain = task.name == "classification" and head.problem == "single_label"
        assumes_softmax = is_plain and not stated
        notes, ignored = (*findings.ignored, *findings.notes), tuple(findings.ignored)
        return Checkpoint(network, tokenizer, origin, notes, ignored, assumes_softmax)

    def read_tokenizer(self) -> Tokenizer | None:
        source = self.layout.tokenizer
        if not source.has(*VOCABULARY_FILES):
            self.findings.reasons.append(
                f"{source.name} holds no tokenizer ({', '.join(VOCABULARY_FILES)}); add the files "
                "of the one that it was trained with, or name that model to `edgebert convert "
                "--tokenizer`"
            )
            return None
        try:
            return Tokenizer.from_pretrained(source.folder)
        except CheckpointError as error:
            self.findings.reasons.append(str(error).replace("\n", "\n    "))
            return None

    def read_head(self, family: Family, task: Task, folder: Folder) -> Head:
        findings = self.findings
        if task.saved_head is None:
            head = pooling.read_embedding_head(folder.root, findings)
        else:
            saved = family.saved_heads(self.config)[task.saved_head]
            named = self.request.labels is not None
            head = heads.read_head(self.config, task, saved, findings, named=named)
        if self.request.with_pooler:  # training gives the encoder another head, and no prompt
            return head
        sentence_settings.check_encoder_call(folder, head, findings)
        if "default_prompt" in FILE_TASKS[head.task].settings:
            head = sentence_settings.with_prompts(head, folder.root, findings)
        return head

    def with_limits(self, spec: Spec, folder: Folder) -> tuple[Spec, str]:
        """Also tells where the length limit came from."""
        wanted, positions, findings = self.request.max_length, spec.max_length, self.findings
        if wanted is not None:
            _check_length(wanted, positions, findings)
            limit, limit_from = wanted, "--max-length"
        else:
            limit, limit_from = self.stated_limit(folder, positions)
        head = spec.head
        if head.output == "states" and not self.request.with_pooler:
            reachable = wanted or positions
            head = sentence_settings.with_role_lengths(head, folder, limit, reachable, findings)
        return replace(spec, head=head, max_length=limit), limit_from

    def stated_limit(self, folder: Folder, positions: int) -> tuple[int, str]:
        """The limit that the checkpoint's own library would apply, and which file states it."""
        usual = positions, "config.json"
        for key in ("max_len", "model_max_length"):
            stated = self.layout.tokenizer.json("tokenizer_config.json").get(key)
            if isinstance(stated, int) and SHORTEST_LIMIT <= stated <= positions:
                usual = stated, "tokenizer_config.json"
        own = sentence_settings.stated_length(folder, positions, self.findings)
        return usual if own is None or own == usual[0] else (own, folder.sentence_file)

    def read_network(
        self, family: Family, task: Task, spec: Spec, block_paths: dict[str, str], folder: Folder
    ) -> Network:
        request, layout, findings = self.request, self.layout, self.findings
        saved = self.read_tensors(family, task)
        network = read_encoder(saved, spec, family, block_paths, findings)
        network = family.adapter.read_weights(self.config, network, saved)
        saved_heads = family.saved_heads(self.config)
        if task.saved_head is None:
            if request.task is None and not layout.own.root.has(SETFIT_HEAD):
                heads.note_other_heads(self.config, saved_heads, saved, findings)
            network = pooling.with_dense_layers(network, folder.root, findings)
            # Training for sentence vectors moves an encoder away from its pooler.
            if request.with_pooler and not folder.sentence_settings:
                network = heads.with_pooler(network, saved_heads["classification"], saved)
        elif heads.holds(saved, saved_heads[task.saved_head]):
            network = heads.with_head(network, self.config, saved_heads[task.saved_head], saved)
        else:
            findings.reasons.append(heads.no_head(task.saved_head))
        spare = heads.spare_modules(saved_heads, task)
        saved.report(findings, [*BUFFERS, *family.unused, *spare])
        if layout.adapter and findings.reasons:
            findings.reasons.append(
                f"check that the adapter was trained on {layout.base.root.name} "
                f"({option('base')}), and that its modules_to_save held each module that the base "
                "lacks"
            )
        findings.refuse_if_any(self.name)
        return network

    def read_tensors(self, family: Family, task: Task) -> Tensors:
        layout, findings = self.layout, self.findings
        gives_words = FILE_TASKS[task.model.task].output == "word states"
        if layout.adapter and gives_words and layout.adapter.changes_words(family):
            findings.reasons.append(
                f"its adapter changes the word table or decoder; {MERGE_ADVICE}"
            )
            findings.refuse_if_any(self.name)
        tensors = self.tensors or read_tensors(layout.base.encoder.weight_files())
        saved = Tensors(tensors, family.tensor_prefix)
        if layout.adapter:
            layout.adapter.merge_into(saved, family)
            into = "the weights beside it" if layout.base is layout.own else layout.base.root.name
            findings.notes.append(f"Its LoRA adapter was merged into {into}.")
        family.adapter.complete(self.config, saved)
        return saved

    def final_head(self, network: Network) -> Head:
        request, findings = self.request, self.findings
        head = heads.fitting_outputs(network, findings)
        head = request.adjusted(head, findings)
        if len(head.labels) > 1 and head.labels == settings.unnamed_labels(len(head.labels)):
            _note_numbered(findings)
        stated = request.problem or self.config.get("problem_type") or head.reranks
        if head.problem == "regression" and not stated:
            findings.notes.append(
                "Its one output is read as a value. If it is the logit of a probability, give "
                f"{option('problem', 'multi_label')}; if it ranks texts, "
                f"{option('task', 'reranking')}."
            )
        return head

    def with_setfit_head(self, network: Network, linear: setfit.LinearHead) -> Network:
        request, findings = self.request, self.findings
        if request.dimensions is not None:
            findings.reasons.append(f"its SetFit head fixes {option('dimensions')}; leave that out")
        network = setfit.with_head(network, linear, self.layout.own.root, findings)
        head = request.adjusted(network.spec.head, findings)
        if head.labels == tuple(map(str, range(len(head.labels)))):
            _note_numbered(findings)
        return network.with_head(head)

    def note_unused(self, folder: Folder) -> None:
        sentence_settings.note_unknown_settings(folder, self.findings)
        if self.layout.adapter:
            self.layout.adapter.note_unknown_settings(self.findings)
        self.layout.note_unused_files(self.findings)

    def origin(self, folder: Folder, head: Head) -> dict[str, Any]:
        source, base = self.layout.own.root, self.layout.base.root
        config = sentence_settings.with_score_function(self.config, folder.root)
        if self.request.problem:
            config = {**config, "problem_type": heads.problem_type(head)}
        return {
            "source": source.name,
            "revision": source.commit,
            "licence": source.licence() or base.licence(),
            **({} if base is source else {"base": base.name, "base_revision": base.commit}),
            **score_functions(config, head),
        }


def _read_config(layout: Layout) -> tuple[Config, dict[str, Array]]:
    """Also gives the tensors, if they had to be read to tell the family."""
    config = layout.own.config or layout.base.config
    if model_type := settings.stated_type(config):
        return {**config, "model_type": model_type}, {}
    tensors = read_tensors(layout.base.encoder.weight_files())
    return {**config, "model_type": settings.type_of_tensors(tensors)}, tensors


def _reload(path: str, request: _Request) -> Checkpoint:
    file, findings = ModelFile.read(path), Findings()
    task, max_length = request.task, request.max_length
    network = pooling.with_dimensions(file.network(), request.dimensions, findings)
    head, origin = network.spec.head, dict(file.manifest["origin"])
    spec = replace(network.spec, head=request.adjusted(head, findings))
    if request.revision is not None:
        findings.reasons.append(
            f"{option('revision')} applies to the Hub, and this is a model file"
        )
    if request.base is not None or request.tokenizer is not None:
        findings.reasons.append(
            f"{option('base')} and {option('tokenizer')} apply to checkpoints, not to a model file"
        )
    if request.problem and "pipeline" in (functions := origin.get("score_functions", {})):
        pipeline = "identity" if request.problem == "regression" else "sigmoid"
        origin["score_functions"] = {**functions, "pipeline": pipeline}
    wanted = TASKS[task] if task else None
    if wanted and (wanted.model.task != head.task or wanted.labels not in (None, head.labels)):
        findings.reasons.append(f"its task is {spec.head.task}; convert its source for another")
    if max_length is not None:
        _check_length(max_length, network.positions, findings)
        spec, origin["max_length_from"] = replace(spec, max_length=max_length), "--max-length"
    findings.refuse_if_any(path)
    if spec.precisions:
        findings.notes.append(
            f"The source was an {file.manifest['precision']} file, so its own weights stood in "
            "for the float model."
        )
    return Checkpoint(replace(network, spec=spec), file.tokenizer(), origin, tuple(findings.notes))


def _note_numbered(findings: Findings) -> None:
    findings.notes.append(f"Its labels are only numbered. {option('labels')} gives them names.")


def _check_length(wanted: int, longest: int, findings: Findings) -> None:
    if not SHORTEST_LIMIT <= wanted <= longest:
        findings.reasons.append(
            f"{option('max_length')} must be between {SHORTEST_LIMIT} and {longest}"
        )


def _check_tables(network: Network, tokenizer: Tokenizer, findings: Findings) -> None:
    words = len(network.weights["embeddings.words.weight"])
    if tokenizer.vocab_size > words:
        findings.reasons.append(
            f"its tokenizer has {tokenizer.vocab_size} tokens and its embedding table only "
            f"{words}; put the tokenizer it was trained with beside it, or give "
            f"{option('tokenizer')}"
        )
    if not SHORTEST_LIMIT <= network.spec.max_length <= network.positions:
        findings.reasons.append("its position table is too short for its length limit")
