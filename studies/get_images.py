"""Fetch MNIST and CIFAR-10 through torchvision, and write them as the .npz files that the studies read.

python studies/get_images.py FOLDER

torchvision downloads both, and unpickles CIFAR-10 once its checksum matches. dubio itself does neither.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from torchvision import datasets


def main() -> None:
    """Write mnist.npz and cifar10.npz."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as downloads:
        for name, dataset in {"mnist": datasets.MNIST, "cifar10": datasets.CIFAR10}.items():
            arrays = {}
            for split in ("train", "test"):
                part = dataset(downloads, train=split == "train", download=True)
                arrays |= {f"x_{split}": np.asarray(part.data), f"y_{split}": np.asarray(part.targets)}
            np.savez(folder / f"{name}.npz", **arrays)


if __name__ == "__main__":
    main()
