"""The slide part of `dubio demo`: outlines drawn too wide on simulated slides, and tightened again."""

from pathlib import Path

import numpy as np
import timm
from safetensors.torch import save_file

from dubio.base.files import write_json
from dubio.report import percent
from dubio.slides import Tiling, open_slide, tissue_grid
from dubio.slides.outlines import Naming, read_outlines
from dubio.slides.simulation import BACKGROUND, MPP, simulate_slides
from dubio.training.devices import find_device, seeded
from dubio.workflows.slides.map import map_slides
from dubio.workflows.slides.options import Cutting, Outlining, SlideTraining
from dubio.workflows.slides.train import train_slides

_TILE = 48
_ARCHITECTURE = "test_resnet"


def demo_slides(folder: Path, seed: int = 0, *, pseudonyms: bool = False) -> list[str]:
    """Write simulated slides, a TNF run and its maps into a folder, and return the result in a sentence."""
    table = simulate_slides(folder / "data", count=6, side=576, margin=48, seed=seed)
    options = SlideTraining(Cutting(_TILE), Outlining(BACKGROUND))
    encoder = str(untrained_encoder(folder / "encoder", seed))
    train_slides(
        table,
        folder / "run",
        options,
        model=encoder,
        folds=0,
        epochs=2,
        seed=seed,
        pseudonyms=pseudonyms,
        overwrite=True,
    )
    map_slides(folder / "run", table, folder / "map", pseudonyms=pseudonyms, overwrite=True)
    rough, rectified = (_dice(folder / "data", outlines) for outlines in ("data/rough", "map/rectified"))
    return [
        f"On simulated slides, outlines drawn too wide overlap the true lesions by {percent(rough, 0)} (Dice), "
        f"and TNF's rectified outlines by {percent(rectified, 0)}."
    ]


def untrained_encoder(folder: Path, seed: int = 0) -> Path:
    """Save a tiny ResNet with random weights. It needs no download, and tells simulated tissues apart."""
    with seeded(find_device("cpu"), seed, "encoder"):
        weights = timm.create_model(_ARCHITECTURE).state_dict()
    config = {"mean": [0.8, 0.6, 0.8], "std": [0.15] * 3, "input_size": [3, 64, 64]}
    write_json(folder / "config.json", {"architecture": _ARCHITECTURE, "pretrained_cfg": config})
    save_file(weights, folder / "model.safetensors")
    return folder


def _dice(data: Path, outlines: str) -> float:
    """The mean overlap of a folder's outlines with the true lesions."""
    scores = []
    for path in sorted((data / "slides").iterdir()):
        grid = tissue_grid(open_slide(path, MPP), Tiling(_TILE, MPP))
        true, drawn = (
            read_outlines(folder / f"{path.stem}.geojson", grid, Naming(BACKGROUND)).lesions
            for folder in (data / "exact", data.parent / outlines)
        )
        scores.append(2 * (true & drawn).area / (true.area + drawn.area))
    return float(np.mean(scores))
