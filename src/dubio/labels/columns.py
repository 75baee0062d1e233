"""What a label table's columns are called, and what its answers mean."""

from collections.abc import Sequence
from dataclasses import dataclass

ROLES = ("item", "path", "label", "annotator", "patient", "split", "label_weight")


@dataclass(frozen=True)
class Columns:
    """How to read a label table that departs from the standard form.

    Attributes
    ----------
    item, path, label, annotator, patient, split
        The table's own name for that column.
    weight
        Its own name for `label_weight`.
    raters
        Columns that each hold one annotator's answers.
    abstain
        Answers that mean "can't tell", and count as no answer.
    order
        All the classes, lowest grade first.
    sheet
        The sheet of a workbook, if it is not the first visible one.
    """

    item: str | None = None
    path: str | None = None
    label: str | None = None
    annotator: str | None = None
    patient: str | None = None
    split: str | None = None
    weight: str | None = None
    raters: Sequence[str] = ()
    abstain: Sequence[str] = ()
    order: Sequence[str] = ()
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name in ("raters", "abstain", "order"):
            value = getattr(self, name)
            object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(map(str, value)))

    @property
    def renamed(self) -> dict[str, str]:
        """For each standard column that the table calls something else, the table's name."""
        names = (self.item, self.path, self.label, self.annotator, self.patient, self.split, self.weight)
        return {role: name for role, name in zip(ROLES, names, strict=True) if name}
