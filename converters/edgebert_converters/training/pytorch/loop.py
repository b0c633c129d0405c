"""The training loop: it fits its schedule to the clock, and can be stopped and resumed."""

import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path

import torch

from edgebert_converters.options import Progress
from edgebert_converters.targets.rows import TrainingRow
from edgebert_converters.tasks import task_for
from edgebert_converters.training.batches import plan_epoch
from edgebert_converters.training.budget import Budget, duration
from edgebert_converters.training.options import Schedule
from edgebert_converters.training.pytorch.collation import collate
from edgebert_converters.training.pytorch.early_stopping import EarlyStopping
from edgebert_converters.training.pytorch.loss import span_loss, state_loss, total_loss
from edgebert_converters.training.pytorch.model import TO_TEACHER, TorchModel
from edgebert_converters.training.pytorch.optimizer import Optimizer, default_learning_rate
from edgebert_converters.training.pytorch.probe import fit_head
from edgebert_converters.training.states import matched_depth
from edgebert_runtime.atomic import replacing
from edgebert_runtime.errors import InputError, option
from edgebert_runtime.progress import bar

# Without --epochs, training ends after both of these even if there is time left.
_ENOUGH_EPOCHS, _ENOUGH_STEPS = 10, 300
_FEWEST_STEPS_BETWEEN_CHECKS = 20
_LEAST_SHARE_OF_TIME = 0.25
_SECONDS_BETWEEN_SAVES = 120
_SECONDS_BETWEEN_LINES = 30
_LINES = 20


@dataclass
class Position:
    steps: int = 0
    epochs: float = 0
    done: float = 0  # the share of the schedule, by steps or by time, whichever is further
    last_stride: float = 0  # once held-out scores stall, the share that each step takes


class Trainer:
    def __init__(
        self,
        model: TorchModel,
        rows: Sequence[TrainingRow],
        held_out: Sequence[TrainingRow],
        schedule: Schedule,
        pace: float,
        budget: Budget,
        state_file: Path,
        progress: Progress,
    ) -> None:
        self._model, self._rows, self._schedule = model, rows, schedule
        self._budget, self._state_file, self._progress = budget, state_file, progress
        # A student that matches states is held in line by them: it can go faster, without dropout.
        self._matches = TO_TEACHER in model.parameters
        pace *= 2 if self._matches else 1
        rate = schedule.learning_rate or pace * default_learning_rate(model.network)
        self._optimizer, self._position = Optimizer(model, rate), Position()
        self._epoch_steps = len(self._plan(0))
        self._most_steps = self._epoch_steps * (schedule.epochs or _ENOUGH_EPOCHS)
        if schedule.epochs is None:
            self._most_steps = max(self._most_steps, _ENOUGH_STEPS)
        self._stopping = EarlyStopping(model, held_out) if held_out else None
        self._check_steps = max(self._epoch_steps, _FEWEST_STEPS_BETWEEN_CHECKS)
        # Dividing by the mean count, not the batch's own, weighs short and long texts alike.
        self._answers = task_for(model.network.spec.head).finds_spans
        decisions = len(rows) if self._answers else sum(len(x.tokens) for x in rows)
        self._mean_decisions = decisions / self._epoch_steps
        matched = sum(len(x.states.places) for x in rows if x.states)
        self._mean_states = max(matched, 1) / self._epoch_steps

    def run(self, reserve: float) -> Position:
        """Train, and leave `reserve` seconds of the budget for what comes after."""
        # A frozen encoder knows too little of where answers are, or of an added entity type:
        # fitted to it, that type would take over the entities of the others.
        is_new = not self._model.parameters["head.output.weight"].any()
        if self._state_file.exists():
            self._resume()
        elif is_new and not self._answers:
            self._progress("Fitting the new head")
            fit_head(self._model, self._rows, self._budget)
            self._check()
        try:
            self._train(reserve)
        except KeyboardInterrupt:
            self._save()
            self._progress("The work so far is saved. Run the same command again to go on.")
            raise
        if self._stopping and (best := self._stopping.restore_best()) < self._position.epochs:
            self._progress(f"Keeping the model of epoch {best:.1f}, the best on held-out text")
        self._save()
        return self._position

    def _train(self, reserve: float) -> None:
        budget, position = self._budget, self._position
        started = saved = told = budget.spent
        done_before, losses = position.done, []
        least = _LEAST_SHARE_OF_TIME * budget.seconds * (1 - done_before) if budget.limited else 0
        seconds = max(budget.seconds - started - reserve, least)
        for rows in self._batches():
            losses.append(self._step(rows))
            now, line = budget.spent, math.floor(position.done * _LINES)
            by_time = done_before + (1 - done_before) * (now - started) / seconds
            position.steps += 1
            position.epochs = position.steps / self._epoch_steps
            by_steps = max(position.steps / self._most_steps, position.done + position.last_stride)
            position.done = min(max(by_steps, by_time), 1)
            if position.done == 1 or position.steps % self._check_steps == 0:
                self._check()
            if now > saved + _SECONDS_BETWEEN_SAVES:
                self._save()
                saved = now
            if math.floor(position.done * _LINES) > line or now > told + _SECONDS_BETWEEN_LINES:
                pace = (now - started) / max(position.done - done_before, 1e-9)
                self._progress(
                    f"Training {position.done:.0%}: epoch {position.epochs:.1f}, loss "
                    f"{sum(losses) / len(losses):.3f}, {duration(pace * (1 - position.done))} left"
                )
                told, losses = now, []

    def _check(self) -> None:
        position = self._position
        stalled = self._stopping and self._stopping.has_stalled(position.epochs)
        if stalled and position.done < 1 and not position.last_stride:
            # At a high learning rate the scores also stall by chance, and gain again as it falls.
            # So the fall gets as many steps as were taken: one epoch lost a point on BANKING77.
            self._progress("Held-out scores have stopped rising, so training winds down")
            position.last_stride = (1 - position.done) / position.steps

    def _batches(self) -> Iterator[list[TrainingRow]]:
        first_epoch, skipped = divmod(self._position.steps, self._epoch_steps)
        with bar("Training", 1 - (before := self._position.done)) as reach:
            for epoch in count(first_epoch):
                for rows in self._plan(epoch)[skipped if epoch == first_epoch else 0 :]:
                    if self._position.done >= 1:
                        return
                    yield rows
                    reach(self._position.done - before)

    def _plan(self, epoch: int) -> list[list[TrainingRow]]:
        schedule = self._schedule
        return plan_epoch(self._rows, schedule.batch_size, f"{schedule.seed} {epoch}")

    def _step(self, rows: Sequence[TrainingRow]) -> float:
        model, position, head = self._model, self._position, self._model.network.spec.head
        # Seeding each step gives a resumed run the dropout that an unbroken one would have had.
        torch.manual_seed(zlib.crc32(f"{self._schedule.seed} {position.steps}".encode()))
        batch = collate(rows, len(head.labels), model.hardware.device)
        outputs = model.outputs(batch, dropout=not self._matches)
        if self._answers:
            loss = span_loss(outputs, batch)
        else:
            loss = total_loss(outputs, batch.targets, head.problem)
        loss = loss / self._mean_decisions
        if self._matches:
            states = model.states[matched_depth(model.network.spec) - 1]
            loss = loss + state_loss(states, model.parameters[TO_TEACHER], rows) / self._mean_states
        loss.backward()  # type: ignore[no-untyped-call]
        if not self._optimizer.step(position.steps, position.done):
            raise InputError(
                f"Training diverged. Give a lower {option('learning_rate')}, such as 2e-5."
            )
        return loss.item()

    def _save(self) -> None:
        state = {
            "position": asdict(self._position),
            "seconds": self._budget.spent,
            "parameters": self._model.parameters,
            "stopping": self._stopping.state if self._stopping else {},
            "optimizer": self._optimizer.state() if self._position.done < 1 else [],
        }
        with replacing(self._state_file) as draft, draft.open("wb") as stream:
            try:
                torch.save(state, stream)
            except RuntimeError as error:  # how torch reports a full disk
                raise OSError(str(error)) from error

    def _resume(self) -> None:
        try:
            state = torch.load(self._state_file, self._model.hardware.device, weights_only=True)
            with torch.no_grad():
                for name, parameter in self._model.parameters.items():
                    parameter.copy_(state["parameters"][name])
            self._optimizer.restore(state["optimizer"])
            if self._stopping:
                self._stopping.state |= state["stopping"]
            self._position, self._budget.spent = Position(**state["position"]), state["seconds"]
        except Exception as error:  # zip, pickle and torch each have their own ways to fail
            raise InputError(
                f"{self._state_file} is damaged, so training cannot resume. Delete it to restart."
            ) from error
        self._progress(f"Resuming from {self._position.done:.0%} of the training")
