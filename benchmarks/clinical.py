"""The audit and the default model where classes overlap: on real clinical tables, with simulated wrong labels.

Usage: python benchmarks/clinical.py DATA [--only audit model trained grades wilms busi] [--seeds N] [--tables FOLDER]

cleanlab is no dependency of dubio: install it to run the part called audit. --tables takes any folder of tables
with a label column, in place of DATA/clinical.
"""

import argparse
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import dubio

SYMMETRIC_RATE, MISSED_RATE = 0.2, 0.3


@dataclass(frozen=True)
class Case:
    """A table's features and patients, its own labels as the `truth`, and the `given` ones with simulated noise."""

    name: str
    kind: str
    seed: int
    features: pd.DataFrame
    patients: np.ndarray
    truth: np.ndarray
    given: np.ndarray

    def folds(self, count: int, rows: np.ndarray | slice = slice(None)) -> list[tuple[np.ndarray, np.ndarray]]:
        """Stratified folds by patient, within some rows."""
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=self.seed)
        return list(splitter.split(self.given[rows], self.given[rows], self.patients[rows]))

    def regression(self, rows: np.ndarray | slice = slice(None)) -> Any:
        """Logistic regression, fitted to some rows with its penalty chosen by held-out log loss."""
        columns = make_column_transformer(
            (SimpleImputer(strategy="median", add_indicator=True), make_column_selector(dtype_include="number")),
            remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        )
        plain = make_pipeline(columns, StandardScaler(), LogisticRegression(max_iter=1000))
        grid = {"logisticregression__C": np.geomspace(1e-3, 10, 7)}
        search = GridSearchCV(plain, grid, scoring="neg_log_loss", cv=self.folds(5, rows))
        return search.fit(self.features.iloc[rows], self.given[rows]).best_estimator_


def cases(options: argparse.Namespace, kinds: tuple[str, ...]) -> Iterator[Case]:
    """Each table with each kind of noise, for each seed."""
    for path in sorted((options.tables or options.data / "clinical").glob("*.csv")):
        table = pd.read_csv(path)
        truth, patients = pd.factorize(table["label"], sort=True)[0], table.get("patient", table.index).to_numpy()
        features, classes = table.drop(columns=["item", "label", "patient"], errors="ignore"), truth.max() + 1
        for kind, seed in product(kinds, range(options.seeds)):
            random = np.random.default_rng(seed)
            draws, others = random.random(len(truth)), (truth + random.integers(1, classes, len(truth))) % classes
            given = {
                "clean": truth,
                "symmetric": np.where(draws < SYMMETRIC_RATE, others, truth),
                "missed": np.where(draws < MISSED_RATE, np.bincount(truth).argmax(), truth),
            }
            yield Case(path.stem, kind, seed, features, patients, truth, given[kind])


def run(command: Any, table: Any, **options: Any) -> tuple[pd.DataFrame, dict[str, Any]]:
    """A command's `audit.csv` in the table's order, and its `metrics.json`."""
    with tempfile.TemporaryDirectory() as folder:
        output = command(table, Path(folder, "out"), **options)
        return pd.read_csv(output.folder / "audit.csv").sort_values("input_row"), output.metrics


def audit(options: argparse.Namespace) -> None:
    """Mistakes, rankings and ranges, in percent."""
    from cleanlab.filter import find_label_issues

    rows = []
    for case in cases(options, ("clean", "symmetric", "missed")):
        table, wrong = case.features.assign(label=case.given, patient=case.patients), case.given != case.truth
        verdicts, metrics = run(dubio.audit_labels, table, features=table, seed=case.seed)
        probs = cross_val_predict(
            case.regression(), case.features, case.given, cv=case.folds(5), method="predict_proba"
        )
        flags = {
            "dubio": verdicts["flagged"],
            "cleanlab": find_label_issues(case.given, probs, n_jobs=1),
            "none": False,
        }
        row = {f"mistakes: {tool}": np.mean(found != wrong) for tool, found in flags.items()}
        doubts = {"dubio": verdicts["error_probability"], "cleanlab": -probs[np.arange(len(probs)), case.given]}
        row |= {f"AP: {tool}": average_precision_score(wrong, doubt) for tool, doubt in doubts.items() if wrong.any()}
        low, high = (metrics["wrong_labels"][end] for end in ("low", "high"))
        row |= {"in range": float(low <= wrong.mean() <= high), "width": high - low}
        rows.append({"table": case.name, "kind": case.kind, "seed": case.seed} | row)
    found = 100 * pd.DataFrame(rows).set_index(["table", "kind", "seed"])
    show(found["mistakes: dubio"].groupby(["table", "kind"]).mean().unstack())
    show(pd.concat([found.groupby("kind").mean(), found.mean().to_frame("mean").T]))
    show(found.filter(like="mistakes").groupby("seed").mean())
    print("Most flagged on a clean table:", found.xs("clean", level="kind").filter(like="mistakes").max().to_dict())


def model(options: argparse.Namespace) -> None:
    """Trained on half of the patients, and scored against the other half's own labels."""
    rows = []
    for case in cases(options, ("clean", "symmetric")):
        train, test = case.folds(2)[0]
        ours = dubio.Classifier(random_state=case.seed)
        ours.fit(case.features.iloc[train], case.given[train], case.patients[train])
        for name, fitted in {"dubio": ours, "regression": case.regression(train)}.items():
            probs, truth = fitted.predict_proba(case.features.iloc[test]), case.truth[test]
            auc = np.mean([roc_auc_score(truth == each, probs[:, each]) for each in np.unique(truth)])
            loss = log_loss(truth, probs, labels=fitted.classes_)
            rows.append({"table": case.name, "kind": case.kind, "model": name, "log loss": loss, "AUC": auc})
    found = pd.DataFrame(rows).set_index(["table", "kind", "model"])
    show(found["log loss"].groupby(["table", "kind", "model"]).mean().unstack(["kind", "model"]), 3)
    show(found.groupby(["kind", "model"]).mean(), 3)


def grades(options: argparse.Namespace) -> None:
    """Five simulated grades, cut from a score plus Gaussian scatter. All are right, and the probabilities exact."""
    rows = []
    shapes = {"equal": [0.2, 0.4, 0.6, 0.8], "rare ends": [0.05, 0.3, 0.7, 0.95], "falling": [0.5, 0.75, 0.9, 0.97]}
    for scatter, shape, count, seed in product((0.3, 0.6, 1, 2), shapes, (1000, 20_000), range(options.seeds)):
        random = np.random.default_rng(seed)
        score, cuts = random.normal(size=count), ndtri([0, *shapes[shape], 1]) * np.hypot(1, scatter)
        given = np.digitize(score + scatter * random.normal(size=count), cuts[1:-1])
        probs = np.diff(ndtr((cuts - score[:, None]) / scatter))
        flagged = dubio.find_label_errors(None, given, probs=probs)["flagged"].mean()
        rows.append(
            {"scatter": scatter, "flagged": 100 * flagged, "disagreeing": 100 * np.mean(probs.argmax(1) != given)}
        )
    show(pd.DataFrame(rows).groupby("scatter").agg(["mean", "max"]))


def trained(options: argparse.Namespace) -> None:
    """The flags of `train` on each clean table, whose audit learns from four fifths of the labels."""
    flagged = {
        path.stem: [
            run(dubio.train, path, features=path, seed=seed)[0]["flagged"].mean() for seed in range(options.seeds)
        ]
        for path in sorted((options.tables or options.data / "clinical").glob("*.csv"))
    }
    show(100 * pd.DataFrame(flagged).T)


def wilms(options: argparse.Namespace) -> None:
    """An operating point for a sensitivity of 95%, from weak features and right labels."""
    path, rows = options.data / "wilms/central.csv", []
    for seed in range(5):
        verdicts, metrics = run(
            dubio.train, path, features=path, positive=["unfavourable"], sensitivity=0.95, seed=seed
        )
        rows.append({name: metrics["merged"][name] for name in ("sensitivity", "specificity")})
        rows[-1]["flagged"] = verdicts["flagged"].mean()
    show(100 * pd.DataFrame(rows))


def busi(options: argparse.Namespace) -> None:
    """How much the audit of 780 ultrasound images depends on the seed."""
    runs = (run(dubio.train, options.data / "busi/labels.csv", seed=seed) for seed in range(5))
    show(pd.DataFrame({"flags": verdicts["flagged"].sum(), **metrics["wrong_labels"]} for verdicts, metrics in runs), 3)


def show(table: pd.DataFrame, digits: int = 2) -> None:
    """Print a table whole."""
    print(table.round(digits).to_string(), end="\n\n", flush=True)


def main() -> None:
    """Print each part's tables as they come."""
    parts = {part.__name__: part for part in (audit, model, trained, grades, wilms, busi)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tables", type=Path)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    warnings.filterwarnings("ignore", "Left out of the features")
    for name in options.only:
        print(name, flush=True)
        parts[name](options)


if __name__ == "__main__":
    main()
