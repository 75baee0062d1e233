"""From a review to a folder of tables."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dubio.base.errors import InputError
from dubio.labels import class_order
from dubio.report.wording import counted
from dubio.results import Job, Output, Workspace, produce
from dubio.review.materials.verdicts import LABELS, Verdicts, score_columns
from dubio.review.review import Review
from dubio.review.store import Answer

USUAL_FOLDER = "reviewed"

_PRODUCTS = (
    *(LABELS, "votes.csv", "set_aside.csv"),
    *("hits.csv", "recordings.csv", "report.html"),
    *("slides.csv", "rectified.csv", "outlines", "rectified"),
)


def export(
    review: Review,
    output: Path | None = None,
    *,
    correct_test: bool = False,
    pseudonyms: bool = False,
    overwrite: bool = False,
) -> Output:
    """Write the reviewed labels, and each reviewer's own votes, to a folder: by default one inside the reviewed."""
    folder, votes, set_aside = review.store.path.parent, review.votes, review.votes_set_aside
    output = folder / USUAL_FOLDER if output is None else output
    if output.resolve() == folder.resolve():
        raise InputError(f"The export cannot go into {folder} itself, whose tables must stay as they are.")
    if not votes and not set_aside:
        raise InputError(f"Nobody has answered anything in {folder} yet, so there is nothing to export.")

    def make(work: Workspace) -> list[str]:
        verdicts = review.verdicts(correct_test=correct_test)
        if votes:
            work.write_table("votes.csv", _vote_table([answer for _, answer in votes]))
        if set_aside:
            work.write_table("set_aside.csv", _vote_table(set_aside))
        return [*_sentences(review, verdicts), *review.cautions, *review.material.export(work, verdicts)]

    depends_on = (review.material.content, str(folder.resolve()), votes, set_aside, correct_test)
    outlines = [view.entry.outlines for view in review.material.slides if view.entry.outlines]
    job = Job("review", depends_on, _PRODUCTS, [review.store.path, review.material.table, *outlines])
    return produce(output, job, make, overwrite=overwrite, pseudonyms=pseudonyms)


def _vote_table(answers: Sequence[Answer]) -> pd.DataFrame:
    """A row for each answer, as `dubio consensus` takes them."""
    classes = class_order({name for each in answers for name in each.shares})
    shares = np.array([[each.shares.get(name, 0) for name in classes] for each in answers])
    return pd.DataFrame(
        {
            "item": [each.item for each in answers],
            "annotator": [each.reviewer for each in answers],
            "label": np.array(classes, dtype=object)[shares.argmax(axis=1)],
            **(score_columns(shares, classes) if (shares.max(axis=1) < 1).any() else {}),
            "blind": [each.blind for each in answers],
            "answered_at": [each.answered_at for each in answers],
        }
    )


def _sentences(review: Review, verdicts: Verdicts) -> list[str]:
    docket, noun = review.material.docket, review.material.noun
    answered = verdicts.distributions.any(axis=1)
    changed = sum(docket.contradicts(at, verdicts.shares(at)) for at in np.flatnonzero(verdicts.applied).tolist())
    reviewers = len({answer.reviewer for _, answer in review.votes})
    sentences = [
        f"{counted(reviewers, 'reviewer')} answered {answered.sum():,} of {counted(len(docket), noun)}, "
        f"and corrected {counted(changed, 'label')}."
    ]
    if kept := int((answered & ~verdicts.applied).sum()):
        sentences.append(
            f"The answers on {counted(kept, f'test {noun}')} are in votes.csv only: the test labels stay as they were, "
            "so that scores before and after can be compared. --correct-test applies them."
        )
    if corrected := int((verdicts.applied & docket.tested).sum()):
        sentences.append(
            f"The answers on {counted(corrected, f'test {noun}')} are applied, so test scores cannot be compared "
            "with earlier ones."
        )
    return sentences
