"""Metrics with intervals on simulated predictions: their speed beside a scikit-learn loop, and their coverage.

python benchmarks/metrics.py
"""

import time
import tracemalloc

import numpy as np
import pandas as pd
from sklearn import metrics as sklearn_metrics

from dubio.labels import Labels, normalised, one_hot
from dubio.metrics import evaluate
from dubio.results import Predictions

RESAMPLES = 1000
TIMED_RESAMPLES = 3
COVERED = ("accuracy", "balanced_accuracy", "mcc", "auc", "brier")


def simulate(rows: int, classes: int, patients: int, seed: int = 0) -> tuple[Labels, Predictions]:
    """Labels, and a model that does better on some patients than on others."""
    random = np.random.default_rng(seed)
    patient, truth = np.arange(rows) % patients, one_hot(random.integers(classes, size=rows), classes)
    skill = random.uniform(0.5, 3, patients)[patient, None]
    probabilities = normalised(np.exp(random.normal(size=truth.shape) + skill * truth))
    labels = Labels.of(truth, [str(index) for index in range(classes)], patient.astype(str).astype(object))
    return labels, Predictions(labels.items, labels.classes, probabilities, np.ones(rows, dtype=bool))


def loop_seconds(labels: Labels, predictions: Predictions) -> float:
    """A loop's time for just accuracy, balanced accuracy and MCC, scaled up from a few resamples of rows."""
    random, expected, predicted = np.random.default_rng(0), labels.given, predictions.predicted
    scorers = sklearn_metrics.accuracy_score, sklearn_metrics.balanced_accuracy_score, sklearn_metrics.matthews_corrcoef
    start = time.process_time()
    for _ in range(TIMED_RESAMPLES):
        rows = random.integers(len(expected), size=len(expected))
        for scorer in scorers:
            scorer(expected[rows], predicted[rows])
    return (time.process_time() - start) * RESAMPLES / TIMED_RESAMPLES


def speed(rows: int, classes: int, patients: int) -> dict[str, float]:
    """CPU seconds and peak memory for every score with its interval."""
    labels, predictions = simulate(rows, classes, patients)
    start = time.process_time()
    evaluate(labels, predictions, resamples=RESAMPLES)
    ours = time.process_time() - start
    tracemalloc.start()
    evaluate(labels, predictions, resamples=RESAMPLES)
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    loop = loop_seconds(labels, predictions)
    size = {"rows": rows, "classes": classes, "patients": patients}
    return size | {"dubio_s": ours, "loop_s": loop, "ratio": loop / ours, "peak_mb": peak_mb}


def coverage(patients: int, studies: int = 400) -> dict[str, float]:
    """How often, in percent, a study of 10 samples a patient holds the population's score in its interval."""
    true = evaluate(*simulate(500_000, 3, 500_000), resamples=0).scores.overall
    found = [evaluate(*simulate(10 * patients, 3, patients, seed + 1)).scores.overall for seed in range(studies)]
    held = {
        name: np.mean([each[name].low <= true[name].value <= each[name].high for each in found]) for name in COVERED
    }
    return {"patients": patients} | {name: 100 * share for name, share in held.items()}


if __name__ == "__main__":
    sizes = [(10_000, 2, 300), (50_000, 10, 50_000), (1_000_000, 4, 20_000), (1_000_000, 4, 1_000_000)]
    print(pd.DataFrame([speed(*size) for size in sizes]).round(2).to_string(index=False), flush=True)
    print(pd.DataFrame([coverage(patients) for patients in (5, 10, 50)]).round(1).to_string(index=False))
