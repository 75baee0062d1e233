"""How many errors a reviewer corrects by following the page's order, and how fast the page answers.

    python benchmarks/review.py DATA

The reviewer is simulated: it answers each item of cifar10n's aggregate labels with the true class.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import pandas as pd

import dubio

SEAT = {"reviewer": "simulated"}


@contextmanager
def page(folder: Path, features: object) -> Iterator[httpx.Client]:
    """A client of the folder's review server."""
    with dubio.open_review(folder, features=features) as server:
        address, _, token = server.url.partition("?token=")
        with httpx.Client(base_url=address + token, trust_env=False) as client:
            yield client


def corrections(data: Path, work: Path) -> None:
    """Answer through the server, export, and count what is left."""
    table, features = data / "aggregate.csv", data / "features.npy"
    given, truth = (pd.read_csv(path, index_col="item")["label"] for path in (table, data / "clean.csv"))
    folder = dubio.audit_labels(table, work / "audit", features=features).folder
    items, errors = pd.read_csv(folder / "audit.csv")["item"], (given != truth).sum()
    with page(folder, features) as client:
        for percent in range(1, 11):
            for _ in range(len(items) // 100 // 100):
                cards = client.post("queue", json=SEAT | {"count": 100}).json()["cards"]
                answers = {card["id"]: {truth[items[card["id"]]]: 1} for card in cards}
                progress = client.post("answers", json=SEAT | {"answers": answers}).json()["progress"]
            if percent in (1, 2, 5, 10):
                exported = dubio.export_review(folder, overwrite=True).folder / "labels.csv"
                left = (pd.read_csv(exported, index_col="item")["label"].reindex(truth.index) != truth).sum()
                print(
                    f"{percent}% checked: {1 - left / errors:.1%} of {errors:,} errors corrected; "
                    f"{left:,} are left, and the page estimates {progress['to_find']:,}",
                    flush=True,
                )


def latency(count: int, work: Path) -> None:
    """The median time to save an answer, and to fetch the next sample."""
    random = np.random.default_rng(0)
    table, probs = pd.DataFrame({"label": random.integers(3, size=count)}), random.dirichlet(np.ones(3), count)
    folder, times = dubio.audit_labels(table, work / str(count), probs=probs).folder, []
    with page(folder, probs) as client:
        for _ in range(60):
            start = time.perf_counter()
            (card,) = client.post("queue", json=SEAT | {"count": 1}).json()["cards"]
            client.get(f"samples/{card['id']}").raise_for_status()
            fetched = time.perf_counter()
            client.post("answers", json=SEAT | {"answers": {card["id"]: {"0": 1}}}).raise_for_status()
            times.append((fetched - start, time.perf_counter() - fetched))
    fetching, saving = 1000 * np.median(times, axis=0)
    print(f"{count:,} items: {fetching:.1f} ms for the next sample, {saving:.1f} ms to save an answer")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        corrections(Path(sys.argv[1]) / "cifar10n", Path(scratch))
        for size in (100, 100_000):
            latency(size, Path(scratch))
