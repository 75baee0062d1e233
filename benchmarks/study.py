"""A study of 100 runs on features, beside the same runs one after another.

python benchmarks/study.py [--model default|linear|mlp] [--table TABLE --features FEATURES]

Without a table it takes scikit-learn's Wisconsin breast cancer set. The study's time includes its tables and report.
The runs one after another are scaled up: from one command, and from five calls, each of another method and rate.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

import dubio.workflows.study.running  # Imports are not timed within the process.
from dubio.training.fitting import fit
from dubio.workflows.study.design import DEFAULT_MODEL, Study
from dubio.workflows.study.material import read_material
from dubio.workflows.study.schema import read_toml

GRID = """
methods = ["ce", "sce", "jsd", "gce", "auto"]
seeds = 4
noise.rates = [0, 0.1, 0.2, 0.3, 0.4]
"""


def cpu_seconds() -> float:
    """The CPU time of this process and of those that it has waited for."""
    return sum(os.times()[:4])


def command_seconds(*arguments: object) -> float:
    """The CPU time of a dubio command."""
    start = cpu_seconds()
    subprocess.run([sys.executable, "-m", "dubio", *map(str, arguments)], check=True, capture_output=True)
    return cpu_seconds() - start


def main() -> None:
    """Print the times and their ratios."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--table", type=Path)
    parser.add_argument("--features", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        table, features = options.table or folder / "labels.csv", options.features or folder / "features.npy"
        if options.table is None:
            values, classes = load_breast_cancer(return_X_y=True)
            np.save(features, values)
            pd.DataFrame({"label": classes}).to_csv(table, index=False)
        named = {"models": options.model, "data.table": table.resolve(), "data.features": features.resolve()}
        file = folder / "study.toml"
        file.write_text(GRID + "".join(f"{key} = {json.dumps(str(value))}\n" for key, value in named.items()))
        study = read_toml(file, Study, folder)
        runs, whole = len(study.cells), command_seconds("study", file, "-o", folder / "study")
        start = cpu_seconds()
        dubio.study(file, folder / "called")
        called = cpu_seconds() - start

        model = ["--model", options.model] * (options.model != DEFAULT_MODEL)
        one = command_seconds("train", table, "--features", features, "--folds", 0, *model, "-o", folder / "run")
        material = read_material(study)
    split, timed = material.split(study, 0), study.cells[:25:6]
    start = cpu_seconds()
    for cell in timed:
        fit(material.samples, split.with_noise(cell.noise), study.training.settings(cell.model, cell.method))
    calls = (cpu_seconds() - start) * runs / len(timed)
    print(f"As commands: dubio study {whole:.1f} s, {runs} × dubio train {runs * one:.0f} s: {runs * one / whole:.1f}×")
    print(f"In one process: dubio.study {called:.1f} s, {runs} × fit {calls:.0f} s: {calls / called:.1f}×")


if __name__ == "__main__":
    main()
