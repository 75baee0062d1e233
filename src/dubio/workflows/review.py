"""`dubio review`: experts settle the doubtful labels, and their answers become the next table to train on."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dubio.base.errors import require_extra
from dubio.inputs import ArraySource
from dubio.results import Output
from dubio.review.export import export
from dubio.review.materials import Showing
from dubio.review.review import Review

if TYPE_CHECKING:
    from dubio.review.server import Server


def open_review(
    folder: str | os.PathLike[str],
    *,
    classes: Sequence[str] = (),
    blind: bool = False,
    sample_rate: float | None = None,
    features: ArraySource | None = None,
    host: str = "127.0.0.1",
    port: int = 0,
) -> "Server":
    """Serve the review page in the background, until the result is closed. Its `url` is the address to open.

    Parameters
    ----------
    folder
        The output of `train`, `audit_labels`, `consensus`, `detect_emboli` or `map_slides`.
    classes
        The answers on offer, in the order of their keys. The folder remembers them.
    blind
        Whether to hide the given labels and the model's opinion from everyone.
    sample_rate
        That of .npy signals, in Hz.
    features
        An array, an .npy file or a table, to show for items that have no image or signal.
    port
        0 takes any that is free.
    """
    require_extra("review")
    from dubio.review.server import Server

    return Server(Path(folder), Showing(_names(classes), sample_rate, features), host, port, blind=blind)


def export_review(
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    classes: Sequence[str] = (),
    correct_test: bool = False,
    pseudonyms: bool = False,
    overwrite: bool = False,
) -> Output:
    """Write a review's answers as tables that training takes, by default to `folder`/reviewed.

    Parameters
    ----------
    correct_test
        Whether answers on test items replace their labels. Scores are then no longer comparable with earlier ones.
    """
    review = Review.read(Path(folder), Showing(_names(classes)))
    return export(
        review,
        None if output is None else Path(output),
        correct_test=correct_test,
        pseudonyms=pseudonyms,
        overwrite=overwrite,
    )


def _names(classes: Sequence[str]) -> list[str]:
    return [classes] if isinstance(classes, str) else list(map(str, classes))
