"""Every command and public function, each in a process of its own, on a small input and on a large one.

The inputs are random or simulated, and a large one is ten times the usual size or more.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.speed.measure import Places, dubio, process, row
from dubio.slides.simulation import BACKGROUND, simulate_slides

# Each is run with X, y and the folder at hand.
CALLS = {
    "Classifier().fit": "dubio.Classifier().fit(X, y)",
    "find_label_errors": "dubio.find_label_errors(X, y)",
    "open_review": "dubio.open_review(folder / 'run').close()",
}
_PRELUDE = (
    "import sys, pathlib, numpy, pandas, dubio; folder = pathlib.Path(sys.argv[1]); "
    "X, y = numpy.load(folder / 'features.npy'), pandas.read_csv(folder / 'labels.csv')['label']; "
)


def votes(items: int) -> pd.DataFrame:
    """Five votes on each item, by raters who know the answer 70% of the time."""
    random, item = np.random.default_rng(0), np.repeat(np.arange(items), 5)
    label = np.where(random.random(len(item)) < 0.7, item % 4, random.integers(4, size=len(item)))
    return pd.DataFrame({"item": item, "annotator": np.arange(len(item)) % 23, "label": label})


def _labels(count: int) -> tuple[np.ndarray, pd.DataFrame]:
    """True classes, and a table in which a tenth of them are drawn afresh."""
    random, truth = np.random.default_rng(0), np.arange(count) % 4
    given = np.where(random.random(count) < 0.1, random.integers(4, size=count), truth)
    return truth, pd.DataFrame({"label": given, "patient": np.arange(count) // 10})


def _features(folder: Path, count: int, width: int) -> Iterator[str]:
    (truth, labels), random = _labels(count), np.random.default_rng(1)
    values = random.standard_normal((count, width), np.float32) + 3 * np.eye(4, width, dtype=np.float32)[truth]
    labels.to_csv(table := folder / "labels.csv", index=False)
    np.save(features := folder / "features.npy", values)
    np.save(probs := folder / "probs.npy", np.exp(values[:, :4]) / np.exp(values[:, :4]).sum(axis=1, keepdims=True))
    size, given, run = f"{count:,} × {width} features", (table, "--features", features), folder / "run"
    yield row(f"`train`, {size}", dubio("train", *given, "-o", run))
    yield row(f"`predict`, {size}", dubio("predict", run, *given, "-o", folder / "predictions.csv"))
    yield row(f"`evaluate`, {size}", dubio("evaluate", run, *given, "-o", folder / "scores"))
    yield row(f"`audit`, {size}", dubio("audit", *given, "-o", folder / "audit"))
    yield row(f"`audit --probs`, {count:,} rows", dubio("audit", table, "--probs", probs, "-o", folder / "probs"))
    for name, code in CALLS.items():
        yield row(f"`{name}`, {size}", process(sys.executable, "-c", _PRELUDE + code, folder))


def _images(folder: Path, count: int) -> Iterator[str]:
    (truth, labels), random = _labels(count), np.random.default_rng(1)
    for number, shade in enumerate(truth):
        Image.fromarray(random.integers(0, 100 + 50 * shade, (64, 64, 3), np.uint8)).save(folder / f"{number}.png")
    labels.assign(path=[f"{number}.png" for number in range(count)]).to_csv(table := folder / "images.csv", index=False)
    yield row(f"`train`, {count:,} images of 64²", dubio("train", table, "-o", folder / "image-run"))


def _doppler(folder: Path, minutes: int, events: int) -> Iterator[str]:
    data, size = folder / "doppler", f"{minutes} min and {events:,} clips"
    options = ("--recordings", 1, "--minutes", minutes, "--events", events)
    yield row(f"`doppler simulate`, {size}", dubio("doppler", "simulate", "-o", data, *options))
    yield row(
        f"`doppler detect`, {minutes} min", dubio("doppler", "detect", data / "recordings.csv", "-o", folder / "hits")
    )
    yield row(f"`train`, {events:,} Doppler clips", dubio("train", data / "events.csv", "-o", folder / "clip-run"))


def _slides(folder: Path, count: int) -> Iterator[str]:
    table, run, size = simulate_slides(folder / "slides", count), folder / "slide-run", f"{count} slides of 768²"
    yield row(
        f"`slide train`, {size}", dubio("slide", "train", table, "-o", run, "--tile", 64, "--background", BACKGROUND)
    )
    yield row(f"`slide map`, {size}", dubio("slide", "map", run, table, "-o", folder / "maps"))


def rows(places: Places) -> Iterator[str]:
    """The small inputs, and then the large ones."""
    small, large = places.work / "small-inputs", places.work / "large-inputs"
    for folder in (small, large):
        folder.mkdir()
    yield row("`demo`", dubio("demo", "-o", small / "demo"))
    yield from (*_features(small, 500, 30), *_images(small, 100), *_doppler(small, 1, 200), *_slides(small, 4))
    yield row("`export`, a head", dubio("export", small / "run", "-o", small / "head.onnx"))
    yield row("`export`, DINOv2 with a head", dubio("export", small / "image-run", "-o", small / "encoder.onnx"))
    yield from (
        *_features(large, 200_000, 128),
        *_images(large, 1000),
        *_doppler(large, 180, 8000),
        *_slides(large, 40),
    )
    votes(200_000).to_csv(table := large / "votes.csv", index=False)
    yield row("`consensus`, a million votes", dubio("consensus", table, "-o", large / "consensus"))
