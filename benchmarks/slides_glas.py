"""How much of the gap between rough and exact outlines each method closes, on the GlaS glands.

    python benchmarks/slides_glas.py DATA/glas WORK [CASE ...]

DATA/glas holds `exact.csv` and `rough.csv`. A case is GLANDS:OUTLINES:METHOD, as in `malignant:grown-24:tnf`.
Each is trained and mapped in four folds by patient number, and scored against the exact outlines at the centre of
every tile; a tile that the tissue mask dropped counts as background. Finished folds in WORK are not run again.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from PIL import Image

from dubio.metrics import auc
from dubio.workflows.slides import Cutting, Outlining, SlideTraining, map_slides, train_slides

TILE, FOLDS, BACKGROUND = 64, 4, "stroma"
CASES = [
    *(f"all:{outlines}:{method}" for outlines in ("exact", "rough") for method in ("ce", "tnf")),
    *("malignant:exact:ce", "malignant:rough:ce", "malignant:rough:tnf"),
    *(f"all:rough:{method}" for method in ("nr", "tnf-no-polymer")),
    "all:grown-24:ce",
    "all:grown-24:tnf",
]


def glands(path):
    """A file's class, and its glands."""
    features = json.loads(path.read_text())["features"]
    shapes = [shapely.make_valid(shapely.geometry.shape(feature["geometry"])) for feature in features]
    return features[0]["properties"]["classification"]["name"], shapes


def slide_table(data, work, which, outlines):
    """The table with these outlines. With only malignant glands outlined, the benign slides are healthy."""
    table = pd.read_csv(data / ("rough.csv" if outlines == "rough" else "exact.csv"))
    for row, entry in table.iterrows():
        slide, path = data / entry.slide, data / entry.outlines
        name, shapes = glands(path)
        if outlines not in ("rough", "exact"):
            drawn = shapely.envelope(shapes) if outlines == "boxes" else shapely.buffer(shapes, int(outlines[6:]))
            path = work / outlines / path.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(shapely.to_geojson(shapely.union_all(drawn) & shapely.box(0, 0, *Image.open(slide).size)))
        drawn = (str(path), name) if which in ("all", name) else ("", BACKGROUND)
        table.loc[row, ["slide", "outlines", "label"]] = (str(slide), *drawn)
    return table


def truth(data, which):
    """Every tile of every slide's grid, and whether its centre is in a gland that counts."""
    frames = []
    for entry in pd.read_csv(data / "exact.csv").itertuples():
        name, shapes = glands(data / entry.outlines)
        x, y = np.meshgrid(*(np.arange(0, length - TILE // 2, TILE) for length in Image.open(data / entry.slide).size))
        inside = shapely.contains_xy(shapely.union_all(shapes), x + TILE / 2, y + TILE / 2) & (which in ("all", name))
        tiles = {"x": x.ravel(), "y": y.ravel(), "gland": inside.ravel(), "fold": entry.patient % FOLDS}
        frames.append(pd.DataFrame({"slide": str(data / entry.slide), **tiles}))
    return pd.concat(frames)


def predictions(data, work, case):
    """Each tile's prediction by the model that was trained without its patient."""
    which, outlines, method = case.split(":")
    table = slide_table(data, work, which, outlines)
    options = SlideTraining(Cutting(TILE), Outlining(BACKGROUND), neighbourhood=1 if "no-polymer" in method else 3)
    for fold in range(FOLDS):
        folder, held = work / case.replace(":", "_") / str(fold), table.patient % FOLDS == fold
        if not (folder / "map" / "tiles.csv").exists():
            name = method.removesuffix("-no-polymer")
            train_slides(table[~held].assign(split="train"), folder / "run", options, method=name, folds=0)
            map_slides(folder / "run", table.loc[held, ["slide", "mpp"]], folder / "map")
        yield pd.read_csv(folder / "map" / "tiles.csv")


def main(data, work, cases):
    """Print a row of a Markdown table for each case."""
    print("| Glands | Outlines | Method | Accuracy | AUC | Gap closed | By fold |\n|---|---|---|---|---|---|---|")
    accuracies = {}
    for case in cases:
        which, outlines, method = case.split(":")
        tiles = truth(data, which).merge(pd.concat(predictions(data, work, case)), "left", ["slide", "x", "y"])
        scores = 1 - tiles[f"p_{BACKGROUND}"].fillna(1)
        answers = {method: tiles.predicted.fillna(BACKGROUND) != BACKGROUND}
        if (method, outlines) == ("ce", "rough"):
            answers["ce, cut at its median"] = scores > scores.groupby(tiles.fold).transform("median")
        for name, found in answers.items():
            right = 100 * (found == tiles.gland)
            accuracy = accuracies[which, outlines, name] = right.mean()
            floor, ceiling = (accuracies.get((which, each, "ce"), np.nan) for each in (outlines, "exact"))
            closed = f"{(accuracy - floor) / (ceiling - floor):.0%}" if name != "ce" and ceiling > floor else ""
            by_fold = ", ".join(f"{value:.1f}" for value in right.groupby(tiles.fold).mean())
            area = auc(scores.to_numpy(), tiles.gland.to_numpy())
            print(f"| {which} | {outlines} | {name} | {accuracy:.1f} | {area:.3f} | {closed} | {by_fold} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3:] or CASES)
