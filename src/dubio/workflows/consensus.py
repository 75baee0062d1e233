"""Combine several annotators' votes, with the samples' features where there are any."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from dubio.base.files import write_json
from dubio.base.progress import track
from dubio.inputs import ArraySource, Reading, Samples
from dubio.labels import Columns, Labels, LabelSource, Sheet, read_labels
from dubio.labels.consensus import Consensus, find_consensus, votes_of, with_consensus
from dubio.metrics import rater_agreement
from dubio.report import write_votes_report
from dubio.results import Job, Output, Workspace, produce
from dubio.training.settings import Settings
from dubio.workflows.common import (
    Data,
    Folder,
    inputs_of,
    is_simulated,
    sheet_content,
    split_for_training,
    table_name,
    with_split,
)
from dubio.workflows.fairness import BY_VOTES

_PRODUCTS = ("consensus.csv", "annotators.csv", "metrics.json", "report.html")
# The model learns from the consensus, and the consensus from the model.
_ROUNDS = 3


class ConsensusTables(NamedTuple):
    """The rows of `consensus.csv` and of `annotators.csv`."""

    items: pd.DataFrame
    annotators: pd.DataFrame


def combine_votes(
    votes: LabelSource, features: ArraySource | None = None, *, columns: Columns | None = None, seed: int = 0
) -> ConsensusTables:
    """Each item's chance of each class, and each annotator's accuracy. No files are written.

    Parameters
    ----------
    votes
        A DataFrame or a file with `item`, `label` and, if known, `annotator`; or with a column for each of
        `columns.raters`.
    features
        The items' features, from which a model learns to give one more opinion. A test split is then drawn,
        unless the votes have one. Its rows also get `votes_p_<class>`, from the votes alone, to test models on.
    columns
        How to read a table that departs from the standard form.
    seed
        Of that model.

    Examples
    --------
    >>> wide = pd.DataFrame({"A": ["gas", "solid"], "B": ["gas", "solid"], "C": ["solid", None]})
    >>> items, annotators = combine_votes(wide, columns=Columns(raters=["A", "B", "C"]))
    >>> items["label"].tolist(), annotators["votes"].tolist()
    (['gas', 'solid'], [2, 2, 1])
    """
    sheet, samples = _read(votes, features, columns, seed)
    found, items = _find(sheet.labels, samples, seed)
    return ConsensusTables(sheet.beside(items, Path()), found.annotator_frame())


def consensus(
    table: LabelSource,
    output: Folder,
    *,
    features: ArraySource | None = None,
    columns: Columns | None = None,
    seed: int = 0,
    pseudonyms: bool = False,
    overwrite: bool = False,
) -> Output:
    """Write the tables of `combine_votes`, the raters' agreement and a report to a folder."""
    sheet, samples = _read(table, features, columns, seed)
    found_from = "The votes, and a model trained on the features in folds" if samples else "The votes alone"
    settings = {
        "Evidence": found_from,
        "Method": "Dawid and Skene's model, with each rater's matrix drawn towards their overall skill and leanings, "
        "and votes discounted for errors that raters share",
        "Seed": str(seed),
    }

    def make(work: Workspace) -> list[str]:
        found, items = _find(sheet.labels, samples, seed)
        agreement = rater_agreement(sheet.labels, seed=seed)
        work.write_table("consensus.csv", sheet.beside(items, work.folder))
        work.write_table("annotators.csv", found.annotator_frame())
        write_json(work.staged / "metrics.json", agreement.as_json() if agreement else {})
        summary = write_votes_report(
            work.staged / "report.html",
            found,
            agreement,
            subtitle=work.names.show("table", table_name(sheet.table)),
            names=work.names,
            settings=settings,
            simulated=is_simulated(sheet.table),
        )
        return [*summary, *sheet.notes]

    job = Job(
        "consensus",
        (sheet_content(sheet), samples and samples.fingerprint, seed),
        _PRODUCTS,
        inputs_of(sheet, features),
    )
    return produce(output, job, make, overwrite=overwrite, pseudonyms=pseudonyms)


def _read(
    table: LabelSource, features: ArraySource | None, columns: Columns | None, seed: int
) -> tuple[Sheet, Samples | None]:
    if features is None:
        return read_labels(table, columns, repeats="always"), None
    data = Data.read(table, features, columns, Reading())
    votes_of(data.sheet.labels)
    # A label that the features helped to decide must never test a model of them, so the test split is fixed here.
    labels = split_for_training(data.sheet.labels, seed)
    return with_split(replace(data.sheet, labels=labels), labels), data.samples


def _find(labels: Labels, samples: Samples | None, seed: int) -> tuple[Consensus, pd.DataFrame]:
    """The consensus, and the rows of `consensus.csv`."""
    if samples is None:
        found = find_consensus(labels)
        return found, found.item_frame()
    from dubio.training.fitting import fit

    opinion = None
    for _ in track(range(_ROUNDS), "Learning from the features"):
        predictions = fit(samples, with_consensus(labels, opinion), Settings(seed=seed)).predictions
        opinion = predictions.probabilities * predictions.out_of_fold[:, None]
    found, tested = find_consensus(labels, opinion), labels.within("test")
    if not tested.any():
        return found, found.item_frame()
    by_votes, aided = found.labels.distributions, find_consensus(replace(labels, split=None), opinion).labels
    best = np.where(tested[:, None], aided.distributions, by_votes)
    found = replace(found, labels=replace(found.labels, distributions=best))
    columns = {
        BY_VOTES + name: np.where(tested, own, np.nan) for name, own in zip(labels.classes, by_votes.T, strict=True)
    }
    return found, found.item_frame().assign(**columns)
