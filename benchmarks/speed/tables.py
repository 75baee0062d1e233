"""Starting up, reading a large table and scoring it."""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks import metrics
from benchmarks.speed.commands import votes
from benchmarks.speed.measure import Cost, Places, call, dubio, least, process, row
from dubio import read_labels
from dubio.metrics import evaluate

ROWS = 1_000_000


def rows(places: Places) -> Iterator[str]:
    """The quickest of a few repeats."""
    work, random = places.work, np.random.default_rng(0)
    importing = "importing numpy and pandas", least(partial(process, sys.executable, "-c", "import numpy, pandas"))
    yield row("`dubio --help`", least(partial(dubio, "--help")), *importing)
    votes(100).to_csv(small := work / "few-votes.csv", index=False)
    yield row(
        "`consensus`, 500 votes",
        least(partial(dubio, "consensus", small, "-o", work / "few", "--overwrite")),
        *importing,
    )

    items = pd.DataFrame({"item": [f"sample-{n}" for n in range(ROWS)], "patient": random.integers(20_000, size=ROWS)})
    scores = pd.DataFrame(random.dirichlet([1] * 3, ROWS), columns=["p_a", "p_b", "p_c"])
    tables = {
        "labels": items.assign(label=random.choice(["solid", "gas", "artifact"], ROWS)),
        "scores": items.join(scores),
        "rounded scores": items.join(scores.round(2)),
        "votes by name": votes(ROWS // 5).astype(str).radd(["sample-", "rater-", "class-"]),
        "votes by number": votes(ROWS // 5),
        "labels by number": pd.DataFrame({"item": range(ROWS), "label": random.integers(10, size=ROWS)}),
    }
    for name, table in tables.items():
        table.to_csv(path := work / f"million-{name}.csv", index=False)
        ours, theirs = (call(partial(read, path), 3) for read in (read_labels, pd.read_csv))
        yield row(f"`read_labels`, a million {name}", ours, "`pandas.read_csv`", theirs)
    scored = metrics.simulate(ROWS, 4, 20_000)
    loop = "a scikit-learn bootstrap loop", Cost(metrics.loop_seconds(*scored))
    yield row("`metrics.evaluate`, a million rows", call(partial(evaluate, *scored)), *loop)
