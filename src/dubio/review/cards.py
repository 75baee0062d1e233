"""What the page is told. Whatever a blind reviewer may not see is left out here, and never reaches the browser."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from dubio.review.desk import Desk, Selection
from dubio.review.docket import CLASS_GROUP, TEST_FLAG
from dubio.review.materials.views import Json
from dubio.tables.names import name_key

_MOST_CHOICES = 2000
_MOST_OPINIONS = 3
_MOST_FACTS = 60
# A consensus leaves a trace of every class, which a reviewer who keeps it does not mean to repeat.
_LEAST_SHARE = 0.005


@dataclass(frozen=True)
class Seat:
    """One reviewer's side of the desk."""

    desk: Desk
    reviewer: str
    blind: bool

    def filters(self) -> Json:
        """The flags and groups to choose from."""
        docket = self.desk.docket
        groups = {name: group.categories[:_MOST_CHOICES].tolist() for name, group in docket.grouped.items()}
        return {
            "flags": [name for name in docket.flagged if self._may_filter(name)],
            "groups": [[name, values] for name, values in groups.items() if self._may_filter(name)],
        }

    def allowed(self, selection: Selection) -> Selection:
        """The selection, less any filter that would give the label away."""
        groups = {name: value for name, value in selection.groups.items() if self._may_filter(name)}
        return Selection(selection.show, selection.flag * self._may_filter(selection.flag), groups)

    def progress(self) -> Json:
        """The counts. A count of errors that rose with an answer would tell what the given label was."""
        return asdict(self.desk.progress(self.reviewer)) | ({"found": None, "to_find": None} if self.blind else {})

    def card(self, index: int, *, settling: bool = False) -> Json:
        """An item. Others' answers show only once this reviewer has given theirs, or is `settling` a dispute."""
        docket, material = self.desk.docket, self.desk.review.material
        answers = self.desk.answers_on(index)
        own = answers.pop(name_key(self.reviewer), None)
        card: dict[str, Any] = {
            "id": index,
            "slide": material.slide_of(index),
            "title": material.title(index, blind=self.blind),
            "facts": list(material.facts(index, blind=self.blind).items())[:_MOST_FACTS],
            "flags": [name for name, rows in docket.flagged.items() if rows[index] and self._may_filter(name)],
            "answer": own and list(own.shares.items()),
        }
        if self.blind:
            return card
        given = docket.labels.distributions[index]
        card |= {
            "stated": docket.stated[index],
            "given": [
                (docket.labels.classes[at], float(given[at]))
                for at in np.flatnonzero(given > _LEAST_SHARE * given.max())
            ],
        }
        if settling or (own and own.shares):
            card["others"] = [(each.reviewer, list(each.shares.items())) for each in answers.values() if each.shares]
        return card if docket.tested[index] else card | self._opinion(index)

    def slide(self, number: int) -> Json:
        """A slide with its tiles and this reviewer's answers on them and, unless blind, its layers."""
        view = self.desk.review.material.slides[number]
        answered = view.rows[self.desk.answered_by(self.reviewer)[view.rows]].tolist()
        answers = [(at, list(self.desk.answers_on(at)[name_key(self.reviewer)].shares.items())) for at in answered]
        return view.plan() | {"answers": answers} | ({} if self.blind else view.layers())

    def _opinion(self, index: int) -> Json:
        docket = self.desk.docket
        opinion = sorted(((name, float(column[index])) for name, column in docket.opinion.items()), key=lambda o: -o[1])
        known = docket.doubt is not None and docket.stated[index]
        return {
            "suggested": docket.suggested[index],
            "opinion": opinion[:_MOST_OPINIONS],
            "doubt": float(docket.doubt[index]) if known and docket.doubt is not None else None,
        }

    def _may_filter(self, name: str) -> bool:
        telling = name == CLASS_GROUP or (name in self.desk.docket.flagged and name != TEST_FLAG)
        return not (self.blind and telling)
