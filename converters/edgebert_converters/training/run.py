"""The steps that `train` and `distill` share: learn, convert, score, and only then keep."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from edgebert_converters.checkpoint.load import Checkpoint
from edgebert_converters.checkpoint.save import can_save, check_free, save_checkpoint
from edgebert_converters.conversion import write_verified
from edgebert_converters.data import Example
from edgebert_converters.options import Progress
from edgebert_converters.targets.rows import TrainingRow, has_label
from edgebert_converters.tasks import evaluate
from edgebert_converters.training import advice
from edgebert_converters.training.budget import Budget
from edgebert_converters.training.examples import Split
from edgebert_converters.training.familiarity import add_familiarity
from edgebert_converters.training.options import Job
from edgebert_converters.training.report import TrainingReport
from edgebert_converters.training.rows import Scaler, rows_of
from edgebert_converters.training.timing import seconds_for_each_token
from edgebert_converters.training.workspace import Workspace, fingerprint
from edgebert_converters.verify.samples import Text
from edgebert_runtime.atomic import replacing
from edgebert_runtime.errors import InputError, VerificationError, option
from edgebert_runtime.format.packed import BITS
from edgebert_runtime.tasks.loading import load
from edgebert_runtime.tasks.model import Model

_TOKENS_TO_VERIFY_ON = 12_000
_FEWEST_TEXTS_TO_VERIFY_ON = 120
# Conversion reads its texts on three engines, and again if it has to raise precisions.
_PASSES_TO_CONVERT = 4
_PASSES_TO_PACK = 8  # more, for under eight bits. That also takes twice the texts
_SECONDS_TO_WRITE = 10


class Run:
    def __init__(self, job: Job, budget: Budget, progress: Progress) -> None:
        from edgebert_converters.training.pytorch.hardware import choose_hardware

        if job.save_checkpoint is not None:
            check_free(job.save_checkpoint)
            if job.output.resolve().is_relative_to(job.save_checkpoint.resolve()):
                raise InputError(
                    f"The output cannot go in the {option('save_checkpoint')} folder. Move one."
                )
        self.job, self.budget, self.progress = job, budget, progress
        self.hardware, self.workspace = choose_hardware(job.device), Workspace(job.output)
        self.notes: list[str] = []
        self._steps, self._epochs = 0, 0.0

    def state_file(self, student: Checkpoint, data: Split, *facts: object) -> Path:
        """Named by everything that shapes the training, and by nothing that only judges it."""
        examples = (e.text + repr((e.pair, e.label, e.tags, e.answers)) for e in chain(*data))
        every_fact = [self.job.schedule, student.tokenizer.to_json(), *facts, *examples]
        return self.workspace.training_state(fingerprint(student.network, every_fact))

    def learn(
        self,
        student: Checkpoint,
        rows: Sequence[TrainingRow],
        data: Split,
        state_file: Path,
        *,
        held_out: Sequence[TrainingRow] = (),
        pace: float = 1,
        reserve: float = 0,
    ) -> Checkpoint:
        """`held_out` rows may end the training early, and `pace` scales the default learning rate.

        `reserve` is for the caller's own last steps; the time to convert is added to it.
        """
        from edgebert_converters.training.pytorch.hardware import using
        from edgebert_converters.training.pytorch.loop import Trainer
        from edgebert_converters.training.pytorch.model import TorchModel

        head, schedule = student.network.spec.head, self.job.schedule
        if not rows:
            raise InputError("No text in the data has a token to learn from. Check the file.")
        self.notes += advice.on_data(head, rows, len(data.held_out))
        for note in self.notes:
            self.progress(f"note: {note}")
        scaler = Scaler.of(rows) if head.problem == "regression" else None
        if scaler:
            rows, held_out = (list(map(scaler.standard, part)) for part in (rows, held_out))
        if self.budget.limited:
            reserve += self._seconds_to_finish(student, data)

        self.progress(f"Training on {len(rows)} texts, on the {self.hardware}")
        with using(self.hardware, self.job.threads):
            width = next((row.states.values.shape[1] for row in rows if row.states), 0)
            model = TorchModel(student.network, student.tokenizer, self.hardware, width)
            trainer = Trainer(
                model, rows, held_out, schedule, pace, self.budget, state_file, self.progress
            )
            position = trainer.run(reserve)
        self._steps, self._epochs = position.steps, position.epochs
        if self._epochs < 1:
            self.notes.append(
                f"The time ran out after {self._epochs:.0%} of one pass over the text. More "
                f"{option('minutes')} would give a better model."
            )
        network = model.to_network()
        return replace(student, network=scaler.restored(network) if scaler else network)

    @contextmanager
    def drafted(
        self, trained: Checkpoint, data: Split, *, few: bool = False
    ) -> Iterator[tuple[Path, TrainingReport]]:
        """The verified file. It becomes the output unless the block raises."""
        try:
            with replacing(self.job.output) as draft:
                yield draft, self._convert(trained, data, few, draft)
                if self.job.save_checkpoint is not None:
                    save_checkpoint(trained, self.job.save_checkpoint)
        except VerificationError as error:
            shutil.rmtree(self.workspace.checkpoint, ignore_errors=True)
            kept = self.workspace.folder
            if can_save(trained.network):
                save_checkpoint(trained, kept := self.workspace.checkpoint)
            raise VerificationError(
                f"{error}\nThe trained model is kept in {kept}. The same command with a lower "
                "limit finishes without training again."
            ) from None
        self.workspace.remove()

    def _convert(self, trained: Checkpoint, data: Split, few: bool, draft: Path) -> TrainingReport:
        texts = [Text(example.text, example.pair) for example in self._verified_on(trained, data)]
        try:
            conversion = write_verified(trained, draft, texts, self.job.file, self.progress)
        except VerificationError as error:
            advice_here = str(error).replace(option("min_agreement"), option("min_int8_agreement"))
            raise VerificationError(advice_here) from None
        add_familiarity(draft, data, few, self.job.threads, self.notes)
        conversion = replace(conversion, size_bytes=draft.stat().st_size)
        if data.held_out:
            self.progress(f"Scoring the file on {len(data.held_out)} held-out texts")
        with load(draft, threads=self.job.threads) as model:
            scores = labelled_scores(model, data.held_out)
        if scores and advice.is_poor(trained.network.spec.head, scores):
            self.notes.append(
                "On the held-out text the model does little better than a guess. "
                "Check the labels, or give it more data or time."
            )
        return TrainingReport(
            scores=scores,
            held_out_texts=len(data.held_out),
            training_texts=len(data.training),
            epochs=self._epochs,
            steps=self._steps,
            minutes=self.budget.spent / 60,
            trained_on=str(self.hardware),
            layers=len(trained.network.spec.layers),
            vocab_size=trained.tokenizer.vocab_size,
            size_bytes=conversion.size_bytes,
            notes=tuple(self.notes),
            conversion=conversion,
        )

    def _seconds_to_finish(self, student: Checkpoint, data: Split) -> float:
        def tokens(examples: Sequence[Example]) -> int:
            texts = (f"{example.text} {example.pair or ''}" for example in examples)
            return sum(len(student.tokenizer.ids(text)) + 2 for text in texts)

        passes = _PASSES_TO_CONVERT * (1 + len(self.job.file.targets))
        passes += _PASSES_TO_PACK * (self.job.file.precision in BITS)
        work = passes * tokens(self._verified_on(student, data)) + 3 * tokens(data.held_out)
        return _SECONDS_TO_WRITE + work * seconds_for_each_token(student, data.training)

    def _verified_on(self, model: Checkpoint, data: Split) -> list[Example]:
        """Held-out text first: a model is surer of the text it learned, which would hide errors."""
        examples = data.held_out + data.training
        tokens = _TOKENS_TO_VERIFY_ON * (1 + (self.job.file.precision in BITS))
        rows = rows_of(examples, model.tokenizer, model.network.spec.max_length, tokens)
        return examples[: max(len(rows), _FEWEST_TEXTS_TO_VERIFY_ON)]


def labelled_scores(model: Model, examples: Sequence[Example]) -> dict[str, Any] | None:
    labelled = list(filter(has_label, examples))
    return evaluate(model, labelled) if labelled else None
