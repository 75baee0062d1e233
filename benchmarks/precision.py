"""Whether bfloat16 gives the answers of float32: python -m benchmarks.precision DATA [--only features training]."""

import argparse
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

import dubio
from benchmarks.doppler import trained
from benchmarks.training import idc_table
from dubio.inputs import read_samples
from dubio.models.encoder import DEFAULT_FINETUNED, DEFAULT_FROZEN, Encoder
from dubio.slides import Tiles, Tiling
from dubio.slides.grid import tissue_grid
from dubio.slides.reading import open_slide
from dubio.slides.tiles import Part
from dubio.training.devices import find_device
from dubio.training.embedding import encode

PRECISIONS, SEEDS, MOST_SAMPLES, MPP = ("float32", "bfloat16"), (0, 1, 2), 2000, 0.5
RESNET_50 = "timm/resnet50.a1_in1k"


def slide_tiles(data: Path, side: int) -> Tiles:
    """Every tile of the real slides, bare glass included."""
    tiling = Tiling(side=side, mpp=MPP, tissue_only=False)
    grids = [tissue_grid(open_slide(path, MPP), tiling) for path in sorted(data.glob("slides/*.svs"))]
    return Tiles([Part(grid, np.arange(len(grid))) for grid in grids], tiling)


def features(data: Path, work: Path) -> Iterator[str]:
    """The cosine between each sample's features in the two precisions."""
    cases = [("slides", DEFAULT_FINETUNED, side, slide_tiles(data, side)) for side in (448, 224, 64)]
    cases += [("slides", name, 224, slide_tiles(data, 224)) for name in (DEFAULT_FROZEN, RESNET_50)]
    cases.append(("idc", DEFAULT_FROZEN, 112, read_samples(dubio.read_labels(idc_table(data))).uniform))
    for source, name, side, samples in cases:
        # `train` taps inner layers, and `slide embed` does not.
        encoder = Encoder.pretrained(name, side, taps=source == "idc")
        rows = np.arange(len(samples))[:: -(-len(samples) // MOST_SAMPLES)]
        exact, reduced = (
            torch.from_numpy(np.vstack([part for _, part in encode(encoder, samples, rows, find_device(), precision)]))
            for precision in PRECISIONS
        )
        cosines = torch.cosine_similarity(exact.double(), reduced.double())
        yield (
            f"{name} on {len(rows)} tiles of {source} at {side}²: {(cosines < 1 - 1e-8).double().mean():.0%} in "
            f"bfloat16, least cosine {cosines.min():.4f}, {(cosines < 0.999).sum()} below 0.999"
        )


def training(data: Path, work: Path) -> Iterator[str]:
    """The test MCC of each seed."""

    def finetuned(seed: int, **settings: object) -> float:
        run = dubio.train(idc_table(data), work / "idc", finetune=True, seed=seed, overwrite=True, **settings)
        return run.metrics["mcc"]

    def on_clips(seed: int, **settings: object) -> float:
        return trained(work, seed, 0, **settings)["mcc"]

    cases = {
        "ResNet-18 on idc": partial(finetuned, epochs=2),
        "cnn2d": partial(on_clips, model="cnn2d", epochs=3),
        # At the paper's rate, so short a run would learn nothing.
        "transformer": partial(on_clips, model="transformer", epochs=15, learning_rate=1.5e-3),
    }
    for name, score in cases.items():
        for precision in PRECISIONS:
            scores = [score(seed, method="ce", folds=0, precision=precision) for seed in SEEDS]
            yield f"{name}, {precision}: {', '.join(f'{each:.3f}' for each in scores)}"


if __name__ == "__main__":
    parts = {part.__name__: part for part in (features, training)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only:
            for line in parts[name](options.data.resolve(), Path(folder)):
                print(line, flush=True)
