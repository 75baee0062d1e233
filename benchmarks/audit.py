"""The audit beside cleanlab, on crowd workers' labels whose truth is known.

Usage: python benchmarks/audit.py DATA [--only features probs scaling]

cleanlab is no dependency of dubio: install it to run this. Times are CPU seconds, with both tools already imported.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_predict

import dubio

T = TypeVar("T")


def timed(work: Callable[..., T], *arguments: object) -> tuple[T, float]:
    """The result, and the CPU seconds that it took."""
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def classes_in(table: Path, column: str = "label") -> np.ndarray:
    """A column's classes, as positions in sorted order."""
    return pd.factorize(pd.read_csv(table)[column], sort=True)[0]


def with_cleanlab(features: np.ndarray, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its flags after 5-fold logistic regression, and those probabilities."""
    probs = cross_val_predict(LogisticRegression(max_iter=1000), features, given, cv=5, method="predict_proba")
    return find_label_issues(given, probs, n_jobs=1), probs


def report(name: str, audit: pd.DataFrame, peer: np.ndarray, disagreeing: np.ndarray, wrong: np.ndarray) -> None:
    """One line of F1 scores, or of counts where no label is wrong."""
    flags = {"dubio": audit.sort_values("item")["flagged"].to_numpy(), "cleanlab": peer, "disagreeing": disagreeing}
    if not wrong.any():
        print(f"{name}: flags:", ", ".join(f"{tool} {found.sum()}" for tool, found in flags.items()), flush=True)
        return
    second = slice(len(wrong) // 2, None)
    print(
        f"{name}: F1:",
        ", ".join(f"{tool} {100 * f1_score(wrong, found):.2f}" for tool, found in flags.items()),
        f"; dubio on the second half {100 * f1_score(wrong[second], flags['dubio'][second]):.2f}",
        f"; expected errors {audit['error_probability'].sum():.0f} of {wrong.sum()}",
        flush=True,
    )


def features(folder: Path) -> None:
    """Both tools from the same features."""
    values, truth = np.load(folder / "features.npy").astype(np.float32), classes_in(folder / "clean.csv")
    for name in ("clean", "aggregate", "random1", "worst"):
        given = classes_in(folder / f"{name}.csv")
        audit, ours = timed(dubio.find_label_errors, values, given)
        (peer, probs), theirs = timed(with_cleanlab, values, given)
        report(name, audit, peer, probs.argmax(axis=1) != given, given != truth)
        print(f"{name}: seconds: dubio {ours:.1f}, cleanlab {theirs:.1f}, ratio {theirs / ours:.1f}", flush=True)


def probs(folder: Path) -> None:
    """Both tools from another model's probabilities."""
    for name in ("aggregate", "worst"):
        table, chances = folder / f"probs/{name}.csv", np.load(folder / f"probs/{name}.npy")
        given, truth = classes_in(table), classes_in(table, "truth")
        audit, peer = dubio.find_label_errors(None, given, probs=chances), find_label_issues(given, chances, n_jobs=1)
        report(f"probs/{name}", audit, peer, chances.argmax(axis=1) != given, given != truth)


def scaling(folder: Path) -> None:
    """The time for a tenth of the rows, all of them, and ten jittered copies."""
    values, given = np.load(folder / "features.npy").astype(np.float32), classes_in(folder / "random1.csv")
    jitter = np.random.default_rng(0).standard_normal((10 * len(values), values.shape[1]), dtype=np.float32)
    values, given = np.tile(values, (10, 1)) + 0.2 * values.std() * jitter, np.tile(given, 10)
    for rows in (len(given) // 100, len(given) // 10, len(given)):
        print(f"{rows:,} rows: {timed(dubio.find_label_errors, values[:rows], given[:rows])[1]:.1f} s", flush=True)


def main() -> None:
    """Print each figure as it comes."""
    benchmarks = {benchmark.__name__: benchmark for benchmark in (features, probs, scaling)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=list(benchmarks), default=list(benchmarks))
    options = parser.parse_args()
    dubio.find_label_errors(np.eye(4), [0, 0, 1, 1], epochs=1)
    for name in options.only:
        benchmarks[name](options.data / "cifar10n")


if __name__ == "__main__":
    main()
