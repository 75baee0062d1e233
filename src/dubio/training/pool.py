"""The heads of many fits, trained as the members of one.

A head's step is too small to keep a core busy. So fits that share their features and seed, but not their labels
or their method, each go on until they must train, and then train together. Each gets what it would have got alone.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from itertools import groupby
from operator import add
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from dubio.base.arrays import BoolArray, FloatArray
from dubio.base.errors import InputError
from dubio.labels import Labels
from dubio.methods.method import Batch, Method, Step, Task
from dubio.models.head import Head
from dubio.models.network import ParameterGroup
from dubio.training.devices import find_device, seeded
from dubio.training.heads import MakeLearner
from dubio.training.learner import Learned, Learner, with_changes
from dubio.training.loop import Loop

R = TypeVar("R")

# Those whose loss needs only a batch's logits and targets. Any other method trains alone.
POOLED_METHODS = frozenset({"auto", "ce", "soft-ce", "sce", "jsd", "geo-jsd", "gce", "lsr", "elr", "nr"})

# Past this many units, a step's values no longer fit the processor's cache. A loss keeps several for each class.
_MOST_UNITS = 16_384


def together(fits: Sequence[Callable[[MakeLearner], R]]) -> list[R]:
    """Each fit's result. A fit makes its learners with the function that it is given.

    The fits must have the same features, and the same settings but for the method.
    """
    # Threads only hold each fit's place: one runs at a time, until it sends a lesson or, at its end, None.
    pauses: SimpleQueue[_Lesson | None] = SimpleQueue()
    results: list[Future[R]] = [Future() for _ in fits]

    def carry_out(fit: Callable[[MakeLearner], R], result: Future[R]) -> None:
        _settle(result, lambda: fit(partial(_PooledLearner, send=pauses.put)))
        pauses.put(None)

    paused = []
    for fit, result in zip(fits, results, strict=True):
        threading.Thread(target=carry_out, args=(fit, result), daemon=True).start()
        paused.append(pauses.get())
    while any(paused):
        groups, paused = _grouped(list(filter(None, paused))), []
        for lessons in groups:
            for lesson, answer in zip(lessons, _answers(lessons), strict=True):
                _settle(lesson.answer, answer)
                paused.append(pauses.get())
    return [result.result() for result in results]


@dataclass(frozen=True, eq=False)
class _Lesson:
    """One fit's call to `Learner.learn`."""

    learner: Learner
    task: Task
    answer: Future[list[Learned]] = field(default_factory=Future)

    @property
    def penalties(self) -> list[float]:
        return list(np.resize(self.learner.blueprint.options["penalties"], len(self.task.trains)).tolist())

    def alone(self) -> list[Learned]:
        return Learner.learn(self.learner, self.task.labels, self.task.trains)


@dataclass(frozen=True, eq=False)
class _PooledLearner(Learner):
    send: Callable[[_Lesson], None] = field(kw_only=True)

    def learn(self, labels: Labels, trains: BoolArray, scratch: Path | None = None) -> list[Learned]:
        if self.settings.method not in POOLED_METHODS:
            return super().learn(labels, trains)
        lesson = _Lesson(self, Task(self.samples, labels, trains, self.settings.seed, self.settings.balance or 0))
        self.send(lesson)
        return lesson.answer.result()


def _grouped(lessons: Sequence[_Lesson]) -> list[list[_Lesson]]:
    """Lessons that can share their batches and their network, as many at a time as pays."""
    alike: dict[object, list[_Lesson]] = defaultdict(list)
    for lesson in lessons:
        alike[lesson.learner.blueprint.options["hidden"], len(lesson.task.labels), lesson.task.rows.tobytes()].append(
            lesson
        )
    groups = []
    for same in alike.values():
        options = same[0].learner.blueprint.options
        most = max(1, _MOST_UNITS // (len(same[0].task.trains) * max(options["hidden"], 4 * options["classes"])))
        groups += [same[start : start + most] for start in range(0, len(same), most)]
    return groups


def _settle(future: Future[R], work: Callable[[], R]) -> None:
    try:
        result = work()
    except Exception as error:
        future.set_exception(error)
    else:
        future.set_result(result)


def _answers(lessons: Sequence[_Lesson]) -> list[Callable[[], list[Learned]]]:
    first, device = lessons[0].learner, find_device(lessons[0].learner.settings.device)
    with seeded(device, first.settings.seed, "start", 0):
        pool = _Pool(lessons)
        recipe = first.blueprint.build().recipe(first.settings.method, len(pool.task.rows))
        try:
            Loop(pool, device).run(pool.stages(with_changes(recipe, first.settings)))
        except InputError:
            # One member that diverges stops them all. Alone, only its own fit fails.
            return [lesson.alone for lesson in lessons]
        return [learned.copy for learned in pool.learned()]


@dataclass(frozen=True, eq=False)
class _Tasks(Task):
    """Several tasks' members, each with the weights that its own labels give."""

    parts: Sequence[Task] = ()

    @cached_property
    def weights(self) -> FloatArray:
        return np.vstack([part.weights for part in self.parts])


class _Share(Head):
    """Stands for some of the pool's members: it is given their logits, and hands them on."""

    def forward(self, components: Tensor) -> Tensor:
        return components

    def penalty(self) -> None:  # type: ignore[override]
        return None


class _Pool(Method):
    """One head with every lesson's members. Each method takes the loss of its own members against their labels."""

    targets: Tensor
    lesson_of: Tensor

    def __init__(self, lessons: Sequence[_Lesson]) -> None:
        tasks, options = [lesson.task for lesson in lessons], lessons[0].learner.blueprint.options
        trains = np.vstack([task.trains for task in tasks])
        head = Head(**{**options, "penalties": [each for lesson in lessons for each in lesson.penalties]})
        super().__init__(lambda: head, _Tasks(tasks[0].samples, tasks[0].labels, trains, tasks[0].seed, parts=tasks))
        self._lessons, self._groups = lessons, head.parameter_groups()
        self._sizes = [len(task.trains) for task in tasks]
        self.register_buffer("lesson_of", torch.repeat_interleave(torch.tensor(self._sizes)))
        self.register_buffer("targets", torch.from_numpy(np.stack([t.labels.distributions.T for t in tasks])).float())
        scales = torch.tensor([lesson.learner.blueprint.options["scales"] for lesson in lessons])
        head.scales = scales[self.lesson_of, None]
        self.methods, self._members = nn.ModuleList(), []
        for method, own in groupby(lessons, lambda lesson: lesson.learner.method_class):
            self._members.append(sum(len(lesson.task.trains) for lesson in own))
            share = partial(_Share, head.classes, [1.0], head.hidden, [0.0] * self._members[-1])
            self.methods.append(method(share, self.task))

    def parameter_groups(self) -> list[ParameterGroup]:
        return self._groups

    def forward(self, batch: Batch) -> Step:
        targets = self.targets.index_select(2, batch.indices).index_select(0, self.lesson_of).mT
        wholes = self.logits(batch), targets, batch.weights
        shares = zip(self.methods, *(whole.split(self._members) for whole in wholes), strict=True)
        losses = [
            reduce(add, method(replace(batch, inputs=logits, targets=targets, weights=weights)).terms.values())
            for method, logits, targets, weights in shares
        ]
        return Step(self.step(wholes[0], loss=torch.cat(losses)).terms)

    def learned(self) -> list[list[Learned]]:
        """Each lesson's members, as heads of their own."""
        state = {name: value.split(self._sizes) for name, value in self.network.state_dict().items()}
        learned = []
        for number, lesson in enumerate(self._lessons):
            head = Head(**{**lesson.learner.blueprint.options, "penalties": lesson.penalties})
            head.load_state_dict({name: parts[number] for name, parts in state.items()})
            learned.append([Learned([member], ()) for member in head.to(self.targets.device).separate()])
        return learned
