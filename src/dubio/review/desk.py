"""A review in progress: who is to see what next, and how far it has come."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from threading import RLock
from time import monotonic
from typing import Literal

import numpy as np

from dubio.base.arrays import BoolArray, IntArray
from dubio.base.errors import InputError, choose
from dubio.review.review import Review, said, standing
from dubio.review.store import Answer
from dubio.tables.names import name_key

Show = Literal["open", "untouched", "disputed", "answered", "skipped"]

_OPEN, _SKIPPED, _ANSWERED = range(3)
_SCAN = 512
# The items that a reviewer's page has loaded are kept for a while from those who want untouched ones.
_HELD_ITEMS, _HELD_S = 72, 900
# The audit's own figure weighs as much as this many errors that were expected and then found.
_PRIOR_ERRORS = 5
# Without an audit, the share of errors so far is not worth showing before this many answers.
_FIRST_ESTIMATE = 20


@dataclass(frozen=True)
class Selection:
    """Which items a reviewer wants.

    Attributes
    ----------
    show
        Those still "open" to them, "untouched" by anyone's answer, or "disputed" among reviewers; or those that they
        have "answered" or "skipped".
    flag, groups
        Only items with this flag, and with these values in the docket's groups.
    """

    show: Show = "open"
    flag: str = ""
    groups: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Progress:
    """How far a review has come.

    Attributes
    ----------
    total, checked, mine
        All the items, those that anyone has answered, and those that this reviewer has.
    found, to_find
        The errors among the checked, and an estimate of those among the rest. Both leave out the test split.
    """

    total: int
    checked: int
    mine: int
    found: int
    to_find: int | None


class Desk:
    """Several threads may use it at once. Nothing changes in memory until it is on the disk."""

    def __init__(self, review: Review) -> None:
        self.review = review
        self.docket = docket = review.material.docket
        self._lock = RLock()
        self._checked, self._wrong, self._disputed = np.zeros((3, len(docket)), bool)
        self._status: dict[str, IntArray] = defaultdict(lambda: np.zeros(len(docket), np.int8))
        self._history: dict[str, list[tuple[int, Answer]]] = defaultdict(list)
        self._dealt: dict[str, tuple[float, list[int]]] = {}
        self._judged = (docket.stated != "") & ~docket.tested
        self._doubt = self._judged * (1.0 if docket.doubt is None else docket.doubt)
        self._all_doubt = float(self._doubt.sum())
        logged = [(index, each) for index, own in review.answers.items() for each in own]
        for index, each in sorted(logged, key=lambda pair: pair[1].number):
            self._history[name_key(each.reviewer)].append((index, each))
            self._update(index, each.reviewer)

    @property
    def reviewers(self) -> list[str]:
        """Those who have answered."""
        with self._lock:
            return sorted(history[0][1].reviewer for history in self._history.values() if history)

    def spelled(self, reviewer: str) -> str:
        """A reviewer's name as they first wrote it."""
        with self._lock:
            history = self._history.get(name_key(reviewer))
            return history[0][1].reviewer if history else reviewer

    def answers_on(self, index: int) -> dict[str, Answer]:
        """Each reviewer's last word on an item, by `name_key`."""
        with self._lock:
            return standing(self.review.answers.get(index, ()))

    def answered_by(self, reviewer: str) -> BoolArray:
        """The items that a reviewer has answered."""
        with self._lock:
            return np.asarray(self._status[name_key(reviewer)] == _ANSWERED)

    def queue(self, reviewer: str, selection: Selection, after: int | None, count: int) -> tuple[list[int], int]:
        """The next items in the selection that come after an item, and how many the selection holds in all."""
        order = self.docket.order
        found: list[int] = []
        with self._lock:
            wanted = self._selected(reviewer, selection)
            for start in range(0 if after is None else self.docket.places[after] + 1, len(order), _SCAN):
                scanned = order[start : start + _SCAN]
                found += scanned[wanted[scanned]][: count - len(found)].tolist()
                if len(found) == count:
                    break
            held = [] if after is None else self._dealt.get(name_key(reviewer), (0, []))[1]
            self._dealt[name_key(reviewer)] = monotonic(), [*held, *found][-_HELD_ITEMS:]
        return found, int(np.count_nonzero(wanted))

    def answer(self, reviewer: str, replies: Mapping[int, Mapping[str, float]], *, blind: bool) -> None:
        """Save a reviewer's scores by class for some items, as one step. No scores make a skip."""
        items = self.docket.labels.items
        answers = [
            Answer(items[index], self._identity(index, scores), reviewer, self._shares(scores), blind)
            for index, scores in replies.items()
        ]
        with self._lock:
            for index, answer in zip(replies, self.review.store.add(answers), strict=True):
                self.review.answers.setdefault(index, []).append(answer)
                self._history[name_key(reviewer)].append((index, answer))
                self._update(index, reviewer)

    def undo(self, reviewer: str) -> list[int]:
        """Take back a reviewer's last step, and return its items. What they had said before stands again."""
        with self._lock:
            history = self._history[name_key(reviewer)]
            last = [(index, each) for index, each in history if each.step == history[-1][1].step]
            self.review.store.undo([each for _, each in last])
            del history[len(history) - len(last) :]
            for index, answer in last:
                self.review.answers[index].remove(answer)
                self._update(index, reviewer)
        return [index for index, _ in last]

    def progress(self, reviewer: str) -> Progress:
        """The counts. The audit's estimate for the rest is scaled by how well it has foretold the errors so far."""
        with self._lock:
            found = int(np.count_nonzero(self._wrong & self._judged))
            expected, checked = float(self._doubt[self._checked].sum()), int(np.count_nonzero(self._checked))
        left, to_find = self._all_doubt - expected, None
        if self.docket.doubt is not None and self._all_doubt:
            to_find = round(left * (found + _PRIOR_ERRORS) / (expected + _PRIOR_ERRORS))
        elif expected >= _FIRST_ESTIMATE:
            to_find = round(left * found / expected)
        return Progress(len(self.docket), checked, int(np.count_nonzero(self.answered_by(reviewer))), found, to_find)

    def _selected(self, reviewer: str, selection: Selection) -> BoolArray:
        status = self._status[name_key(reviewer)]
        wanted = status == {"answered": _ANSWERED, "skipped": _SKIPPED}.get(selection.show, _OPEN)
        if selection.show == "disputed":
            wanted = self._disputed.copy()
        elif selection.show == "untouched":
            wanted &= ~self._checked
            for other, (since, held) in self._dealt.items():
                if other != name_key(reviewer) and monotonic() - since < _HELD_S:
                    wanted[held] = False
        if selection.flag:
            wanted &= choose(self.docket.flagged, selection.flag, "flag")
        for name, value in selection.groups.items():
            group = choose(self.docket.grouped, name, "filter")
            wanted &= value in group.categories and group.codes == group.categories.get_loc(value)
        return np.asarray(wanted)

    def _identity(self, index: int, scores: Mapping[str, float]) -> str:
        if scores:
            return self.review.material.identity(index)
        with suppress(InputError):
            return self.review.material.identity(index)
        return ""

    def _shares(self, scores: Mapping[str, float]) -> dict[str, float]:
        offered, total = dict.fromkeys(self.docket.labels.classes), sum(scores.values())
        for name in scores:
            choose(offered, name, "class")
        return {name: score / total for name, score in scores.items()}

    def _update(self, index: int, reviewer: str) -> None:
        own = self.answers_on(index).get(name_key(reviewer))
        self._status[name_key(reviewer)][index] = _OPEN if own is None else _ANSWERED if own.shares else _SKIPPED
        votes = [each.shares for each in said(self.review.answers[index])]
        pooled: Counter[str] = Counter()
        for shares in votes:
            pooled.update(shares)
        self._checked[index] = bool(votes)
        self._wrong[index] = bool(votes) and self.docket.contradicts(index, pooled)
        self._disputed[index] = len({max(sorted(shares), key=shares.__getitem__) for shares in votes}) > 1
