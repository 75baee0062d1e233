"""A study's data, read once, and the split and noise that each seed makes of it."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from dubio.audit.leakage import column_warnings
from dubio.base.arrays import BoolArray, FloatArray, IntArray
from dubio.base.errors import InputError
from dubio.base.seeds import generator
from dubio.inputs import Reading, Samples
from dubio.labels import Labels, Noise, Sheet, add_noise, hold_out, read_labels
from dubio.labels.consensus import with_consensus
from dubio.labels.splits import check_trainable
from dubio.report import Block
from dubio.results import Inputs, Names
from dubio.workflows.common import Data, is_simulated, table_name
from dubio.workflows.study.design import NO_NOISE, DataSection, Study


@dataclass(frozen=True, eq=False)
class Split:
    """One seed's view of the data, which every model and method shares.

    Attributes
    ----------
    labels
        To train on. Test items all carry the first class, so that nothing can learn from their labels.
    scored
        The test items.
    """

    seed: int
    labels: Labels
    scored: IntArray

    def with_noise(self, noise: Noise) -> Labels:
        """The labels with this seed's noise. At a higher rate they differ from these for more items."""
        return self.labels if noise.kind == NO_NOISE else add_noise(self.labels, noise, self.seed)

    def realised_rate(self, noisy: Labels) -> float:
        """The share of training labels whose class the noise changed."""
        return float((noisy.given != self.labels.given)[self.labels.within("train")].mean())


@dataclass(frozen=True, eq=False)
class Material:
    """Samples, with labels to train on and labels to score against.

    Attributes
    ----------
    truth
        (n, classes) distributions that test items are scored against, and zeros for an item that never is.
    name, files
        What a reader knows the data as, and the files that they came from.
    positive
        The classes that count as a finding unless the study names others.
    mapped
        Items of the first seed's test split whose predictions are kept for `draw_maps`.
    draw_maps
        Makes pictures from each method's (mapped, classes) probabilities.
    notes
        What the summary must say of the data.
    skipped
        Why each slide that could not be read was left out.
    """

    samples: Samples
    labels: Labels
    truth: FloatArray
    name: str
    files: Inputs = ()
    simulated: bool = False
    positive: Sequence[str] = ()
    mapped: IntArray = field(default_factory=lambda: np.zeros(0, int))
    draw_maps: Callable[[Mapping[str, FloatArray], Names], list[Block]] | None = None
    notes: Sequence[str] = ()
    skipped: Sequence[str] = ()

    def split(self, study: Study, seed: int) -> Split:
        """The data's own test split or else one by patient, cut down to the items that the study allows."""
        data, labels = study.source, self.labels
        if labels.split is None or not (labels.split == "test").any():
            check_trainable(labels)
            labels = hold_out(labels, "test", data.test_share, seed)
        assert labels.split is not None
        scored = _some((labels.split == "test") & self.truth.any(axis=1) & ~labels.leaked, data.test_items, seed)
        if not len(scored):
            raise InputError(
                f"With seed {seed}, no labelled item of {self.name} is left to test on. A study needs three "
                "patients or more, or a split column with labelled test items."
            )
        distributions = np.zeros(labels.distributions.shape)
        kept = np.r_[_some(labels.within("train"), data.train_items, seed), np.flatnonzero(labels.within("valid"))]
        distributions[kept] = labels.distributions[kept]
        distributions[scored, 0] = 1
        if seed == study.seed_list[0]:
            distributions[self.mapped, 0] = 1
        labels = replace(labels, distributions=distributions)
        check_trainable(labels)
        return Split(seed, with_consensus(labels), scored)


def read_material(study: Study, jobs: int = 1) -> Material:
    """The data that a study names."""
    data = study.source
    if data.slides is not None:
        from dubio.workflows.study.slides import read_slides

        return read_slides(study, data.slides, jobs)
    if data.arrays is not None:
        from dubio.inputs.arrays import read_image_arrays

        images, labels = read_image_arrays(data.arrays)
        return Material(images, labels, labels.distributions, data.arrays.name, [data.arrays])
    if data.table is not None:
        return _read_table(data, study.training.size)
    from dubio.workflows.doppler.simulation import simulate_doppler

    with tempfile.TemporaryDirectory() as folder:
        table = simulate_doppler(folder, recordings=0).folder / "events.csv"
        material = _read_table(DataSection(table=table), None)
    return replace(material, name="the simulated Doppler events", files=())


def _read_table(data: DataSection, size: int | None) -> Material:
    assert data.table is not None
    read = Data.read(data.table, data.features, data.columns, Reading(size, data.sample_rate))
    labels = read.sheet.labels
    truth, files = labels.distributions, [*read.files]
    if data.truth is not None:
        trusted = read_labels(
            data.truth,
            replace(data.columns, annotator=None, patient=None, split=None, weight=None, raters=(), sheet=None),
        )
        truth = _truth(trusted, data, labels)
        files.append(trusted.table)
    notes = column_warnings(read.samples, labels)
    if leaked := (labels.leaked & (labels.split == "test")).sum():
        notes.append(f"Test samples with a copy outside the test split are not scored: {leaked:,}.")
    return Material(
        read.samples, labels, truth, table_name(read.sheet.table), files, is_simulated(read.sheet.table), notes=notes
    )


def _truth(sheet: Sheet, data: DataSection, labels: Labels) -> FloatArray:
    """A second table's labels, matched by item. It names its items as the first does, and may hold only some."""
    trusted = sheet.labels.with_classes(labels.classes, "the table that is trained on")
    rows = pd.Index(labels.items).get_indexer(pd.Index(trusted.items))
    for row in np.flatnonzero(rows < 0)[:1]:
        raise sheet.table.error(row, f"{trusted.items[row]} is not an item of {data.table}. Name them alike in both.")
    if len(trusted) < len(labels) and not any(name in sheet.table for name in ("item", "path")):
        raise InputError(f"{data.truth} has fewer rows than {data.table}. Add an item column that says which they are.")
    truth = np.zeros(labels.distributions.shape)
    truth[rows] = trusted.distributions
    return truth


def _some(among: BoolArray, most: int | None, seed: int) -> IntArray:
    return np.sort(generator(seed, "study items").permutation(np.flatnonzero(among))[:most])
