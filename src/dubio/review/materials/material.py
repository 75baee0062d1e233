"""What every kind of reviewable folder offers."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from dubio.base.arrays import FloatArray, TextArray
from dubio.base.errors import InputError
from dubio.inputs import ArraySource
from dubio.report.palette import class_colours
from dubio.results import Workspace
from dubio.review.docket import Docket
from dubio.review.materials.verdicts import Verdicts
from dubio.review.materials.views import Json
from dubio.tables import Table

if TYPE_CHECKING:
    from dubio.review.materials.slides import SlideView


@dataclass(frozen=True)
class Showing:
    """What a folder cannot say for itself.

    Attributes
    ----------
    classes
        The answers on offer, in the order of their keys. Classes that the labels use are added.
    sample_rate
        That of .npy signals, in Hz, where the folder holds no run that knows it.
    features
        The items' features, to show where there is no image or signal.
    """

    classes: Sequence[str] = ()
    sample_rate: float | None = None
    features: ArraySource | None = None


class Material(ABC):
    """A folder's items, with ways to show them and to write what reviewers made of them.

    Attributes
    ----------
    noun
        What the page calls an item.
    table
        A row for each item.
    slides
        The slides that the items are cut from, if they are tiles.
    """

    noun: ClassVar[str] = "sample"
    table: Table
    docket: Docket
    slides: "Sequence[SlideView]" = ()

    @property
    def colours(self) -> dict[str, str]:
        """A colour for each class on offer."""
        return class_colours(self.docket.labels.classes)

    @property
    def content(self) -> object:
        """All of the folder that can reach an export, for its fingerprint."""
        return Path(self.table.source), self.docket.labels.classes

    def offer(self, classes: Iterable[str]) -> None:
        """Put more classes on offer."""
        self.docket = self.docket.offering(dict.fromkeys(classes))

    def title(self, index: int, *, blind: bool) -> str:
        """An item's heading. A file's name often gives its class away, so a blind reviewer gets a number."""
        return f"{self.noun.capitalize()} {self.docket.places[index] + 1:,}" if blind else self.name(index)

    def name(self, index: int) -> str:
        """What to call an item."""
        return str(self.docket.labels.items[index])

    def slide_of(self, index: int) -> int | None:
        """The position among `slides` of the one that an item is cut from."""
        return None

    @abstractmethod
    def identity(self, index: int) -> str:
        """A digest of what an item is, which stays the same when another command writes the folder again."""

    @abstractmethod
    def facts(self, index: int, *, blind: bool) -> dict[str, str]:
        """What else is known of an item."""

    @abstractmethod
    def view(self, index: int, *, small: bool) -> Json:
        """An item as the page draws it: `small` in a grid."""

    @abstractmethod
    def export(self, work: Workspace, verdicts: Verdicts) -> list[str]:
        """Write the tables that training takes, and return what to say of them."""


def file_digest(path: Path) -> str:
    """The SHA-256 of a file, wherever it lies."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def file_names(paths: TextArray) -> TextArray:
    """Paths without their folders, unless that would make two of them alike."""
    codes, distinct = pd.factorize(paths)
    names = np.array([PureWindowsPath(path).name for path in distinct], dtype=object)
    return names[codes] if len(set(names)) == len(names) else paths


def cells_of(table: Table, index: int) -> dict[str, str]:
    """A row's filled cells."""
    row = table.take(np.array([index]))
    return {name: cell for name in row.columns if (cell := row.text(name)[0])}


def opinion_in(table: Table) -> dict[str, FloatArray]:
    """A model's probabilities by class, if the table has its predictions."""
    columns = [name for name in table.columns if name.startswith("p_")] if "predicted" in table else []
    return {name[2:]: np.nan_to_num(table.numbers(name)) for name in columns}
