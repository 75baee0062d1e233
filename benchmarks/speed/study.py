"""A study of 100 runs on scikit-learn's breast cancer features, beside the same runs one after another.

The study's time includes its tables and report. The runs one after another are scaled up: from one command, and from
five calls, each of another method and rate.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from benchmarks.speed.measure import Cost, Places, call, dubio, row
from dubio.training.fitting import fit
from dubio.workflows.study.design import Study
from dubio.workflows.study.material import read_material
from dubio.workflows.study.running import study
from dubio.workflows.study.schema import read_toml

GRID = """
methods = ["ce", "sce", "jsd", "gce", "auto"]
seeds = 4
noise.rates = [0, 0.1, 0.2, 0.3, 0.4]
data = { table = "cancer.csv", features = "cancer.npy" }
"""


def rows(places: Places) -> Iterator[str]:
    """As commands, and within one process."""
    work, (values, classes) = places.work, load_breast_cancer(return_X_y=True)
    np.save(features := work / "cancer.npy", values)
    pd.DataFrame({"label": classes}).to_csv(table := work / "cancer.csv", index=False)
    (file := work / "study.toml").write_text(GRID)
    design = read_toml(file, Study, work)
    runs, one = len(design.cells), dubio("train", table, "--features", features, "--folds", 0, "-o", work / "one")
    whole = dubio("study", file, "-o", work / "study")
    yield row(f"`study`, {runs} runs on features", whole, f"{runs} × `dubio train`", Cost(runs * one.seconds))

    material, timed = read_material(design), design.cells[:25:6]
    split = material.split(design, 0)

    def fit_each() -> None:
        for cell in timed:
            fit(material.samples, split.with_noise(cell.noise), design.training.settings(cell.model, cell.method))

    apart = Cost(call(fit_each, 2).seconds * runs / len(timed))
    yield row("`dubio.study`, the same", call(lambda: study(file, work / "called")), "the fits one by one", apart)
