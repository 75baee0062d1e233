"""What `dubio train` reaches with default settings on real images, signals and features.

Usage: python benchmarks/training.py DATA [--only idc ecg cifar10n] [--work DIR] [--seed N]

With --work, finished runs are kept and a stopped one resumes.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import dubio
from dubio.base.progress import shown
from dubio.metrics import mcc

Figure = tuple[str, str]


def idc_table(data: Path) -> pd.DataFrame:
    """Breast cancer tiles, to be tested on the patients whose number divides by 5."""
    table = pd.read_csv(data / "idc/labels.csv")
    table["path"] = [str(data / "idc" / path) for path in table["path"]]
    table["split"] = (table["patient"] % 5 == 0).map({True: "test", False: "train"})
    return table


def idc(data: Path, work: Path, seed: int) -> Iterator[Figure]:
    """Those tiles, with their own labels and with some flipped."""
    table = idc_table(data)
    labels = dubio.read_labels(table).labels
    for rate in (0.0, 0.3):
        noisy = dubio.add_noise(labels, dubio.Noise(rate=rate), seed)
        table["label"] = [labels.classes[index] for index in noisy.given]
        scores = dubio.train(table, work / f"idc-{rate}", seed=seed).metrics
        flipped = (noisy.given != labels.given)[labels.within("train")].mean()
        low, high = scores["intervals"]["mcc"]
        yield f"test MCC, {flipped:.1%} of training labels flipped", f"{scores['mcc']:.3f} ({low:.3f} to {high:.3f})"


def ecg(data: Path, work: Path, seed: int) -> Iterator[Figure]:
    """Single-lead ECGs, trained on the first labels and scored against their later revision."""
    run = dubio.train(data / "ecg/first.csv", work / "ecg", seed=seed)
    audit = pd.read_csv(run.folder / "audit.csv")
    revised = audit["item"].map(pd.read_csv(data / "ecg/revised.csv", index_col="path")["label"])
    codes = pd.factorize(pd.concat([audit["predicted"], revised]))[0].reshape(2, -1)
    yield "MCC of the out-of-fold predictions against the revised labels", f"{mcc(*codes):.3f}"
    changed = audit["given"] != revised
    yield f"of the {changed.sum()} revised labels, in the audit's top tenth", str(changed.head(len(audit) // 10).sum())


def cifar10n(data: Path, work: Path, seed: int) -> Iterator[Figure]:
    """Image features with crowd workers' labels, tested on the clean test set."""
    folder = data / "cifar10n"
    for name in ("aggregate", "random1", "worst"):
        run = dubio.train(folder / f"{name}.csv", work / name, features=folder / "features.npy", seed=seed)
        test = dubio.evaluate(run, folder / "test.csv", work / f"{name}-test", features=folder / "test_features.npy")
        yield f"test accuracy, {name}.csv", f"{test.metrics['accuracy']:.2%}"


def main() -> None:
    """Print each figure as it comes."""
    benchmarks = {benchmark.__name__: benchmark for benchmark in (cifar10n, idc, ecg)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=list(benchmarks), default=list(benchmarks))
    parser.add_argument("--work", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, shown():
        for name in options.only:
            start = time.perf_counter()
            for what, figure in benchmarks[name](options.data.resolve(), options.work or Path(scratch), options.seed):
                print(f"{name}: {what}: {figure}", flush=True)
            print(f"{name}: {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
