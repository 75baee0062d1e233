"""A folder's items together with its answers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from dubio.base.errors import InputError
from dubio.labels import normalised
from dubio.report.wording import counted
from dubio.review.materials import Material, Showing, read_material
from dubio.review.materials.verdicts import Verdicts
from dubio.review.store import DATABASE, Answer, Store
from dubio.tables.names import name_key


@dataclass(frozen=True, eq=False)
class Review:
    """What a folder holds.

    Attributes
    ----------
    answers
        By the position of their item, oldest first.
    set_aside
        Answers about samples that the folder no longer lists, since another command has overwritten it.
    """

    material: Material
    store: Store
    answers: dict[int, list[Answer]]
    set_aside: Sequence[Answer]

    @classmethod
    def read(cls, folder: Path, showing: Showing) -> Self:
        """Open a review, or begin one. Classes that were once put on offer stay so until others are."""
        remembered = Store(folder).classes() if (folder / DATABASE).exists() else []
        material = read_material(folder, replace(showing, classes=showing.classes or remembered))
        store = Store(folder)
        if showing.classes and list(showing.classes) != remembered:
            store.offer(showing.classes)
        answers, set_aside = _matched(store.answers(), material)
        material.offer(name for own in answers.values() for each in standing(own).values() for name in each.shares)
        spelled = {name_key(name): name for name in material.docket.labels.classes}
        for own in answers.values():
            own[:] = [_respelled(each, spelled) for each in own]
        return cls(material, store, answers, set_aside)

    @property
    def votes(self) -> list[tuple[int, Answer]]:
        """Each reviewer's last word on each item, without the skips."""
        return [(index, each) for index in sorted(self.answers) for each in said(self.answers[index])]

    @property
    def votes_set_aside(self) -> list[Answer]:
        """The same of the answers that are set aside."""
        by_sample = defaultdict(list)
        for each in self.set_aside:
            by_sample[each.item, each.sample].append(each)
        return [each for own in by_sample.values() for each in said(own)]

    @property
    def cautions(self) -> list[str]:
        """What to tell whoever opens or exports it."""
        if not (count := len(self.votes_set_aside)):
            return []
        return [
            f"Set aside: {counted(count, 'earlier answer')} about samples that have changed or left this folder. "
            "They are kept, count for no item, and are exported in set_aside.csv."
        ]

    def verdicts(self, *, correct_test: bool) -> Verdicts:
        """Each item's answers, pooled."""
        docket = self.material.docket
        position = {name: at for at, name in enumerate(docket.labels.classes)}
        totals, reviewers = np.zeros_like(docket.labels.distributions), np.full(len(docket), "", dtype=object)
        for index, answer in self.votes:
            totals[index, [position[name] for name in answer.shares]] += list(answer.shares.values())
            reviewers[index] += "; " * bool(reviewers[index]) + answer.reviewer
        applied = totals.any(axis=1) & (correct_test | ~docket.tested)
        return Verdicts(docket.labels.classes, normalised(totals), reviewers, applied)


def standing(answers: Iterable[Answer]) -> dict[str, Answer]:
    """Of one item's answers, each reviewer's last, by `name_key`. A skip does not replace an answer."""
    last: dict[str, Answer] = {}
    for each in answers:
        key = name_key(each.reviewer)
        if each.shares or key not in last:
            last[key] = each
    return last


def said(answers: Iterable[Answer]) -> list[Answer]:
    """The same, without the skips."""
    return [each for each in standing(answers).values() if each.shares]


def _matched(logged: Iterable[Answer], material: Material) -> tuple[dict[int, list[Answer]], list[Answer]]:
    position = {name: index for index, name in enumerate(material.docket.labels.items)}
    answers: dict[int, list[Answer]] = defaultdict(list)
    set_aside = []

    @cache
    def identity(index: int) -> str | None:
        try:
            return material.identity(index)
        except InputError:
            return None

    for each in logged:
        index = position.get(each.item)
        # A skip says nothing of the sample, which may have been skipped because it could not be read.
        if index is not None and (each.sample == identity(index) or not each.sample):
            answers[index].append(each)
        else:
            set_aside.append(each)
    return dict(answers), set_aside


def _respelled(answer: Answer, spelled: Mapping[str, str]) -> Answer:
    return replace(answer, shares={spelled.get(name_key(name), name): share for name, share in answer.shares.items()})
