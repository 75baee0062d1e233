"""Small data sets with a known truth."""

import json

import numpy as np
import pandas as pd
import soundfile
from PIL import Image

from dubio.labels import Labels, one_hot


def labels_of(indices, classes=None, **fields):
    classes = classes or [str(index) for index in range(max(indices) + 1)]
    labels = Labels.of(one_hot(np.asarray(indices), len(classes)), classes)
    return Labels(**{**vars(labels), **{name: np.asarray(value) for name, value in fields.items()}})


def flipped(truth, rate, classes, random):
    return np.where(
        random.random(len(truth)) < rate, (truth + random.integers(1, classes, len(truth))) % classes, truth
    )


def clusters(count=300, classes=3, noise=0.0, features=8, gap=4.0, seed=0):
    """Features, noisy labels and the truth."""
    random = np.random.default_rng(seed)
    truth = random.permutation(np.arange(count) % classes)
    values = random.normal(size=(count, features)) + gap * np.eye(classes, features)[truth]
    return values.astype(np.float32), flipped(truth, noise, classes, random), truth


def patients(count, seed=0):
    """A clinical table with text, a skewed measurement and gaps; and who is sick, which it tells only in part."""
    random = np.random.default_rng(seed)
    ward, crp = random.choice(["icu", "medical", "surgical"], count), random.lognormal(2, 1.2, count).round(1)
    age, measured = random.integers(20, 90, count), random.random(count) < 0.8
    log_odds = (age - 55) / 20 + 1.5 * (ward == "icu") + np.where(measured, np.log(crp + 0.1) - 2, -1) - 2
    table = pd.DataFrame({"age": age, "ward": ward, "crp": np.where(measured, crp, np.nan)})
    return table, random.random(count) < 1 / (1 + np.exp(-log_odds))


def write_features(folder, count=240, noise=0.2):
    """labels.csv and features.npy, with a truth column, for patients with three samples each."""
    values, given, truth = clusters(count, noise=noise)
    names = np.array(["artifact", "gas", "solid"])
    table = pd.DataFrame({"label": names[given], "truth": names[truth], "patient": np.arange(count) // 3})
    table["centre"] = np.where(table["patient"] % 2, "north", "south")
    table.to_csv(folder / "labels.csv", index=False)
    np.save(folder / "features.npy", values)
    return table


def write_tones(folder, count=40, rate=1000):
    """labels.csv and WAV files of unequal length, each a low or a high tone in noise."""
    random, rows = np.random.default_rng(0), []
    for index in range(count):
        label, hertz = [("low", 40), ("high", 160)][index % 2]
        time = np.arange(int(rate * random.uniform(0.1, 0.16))) / rate
        tone = np.sin(2 * np.pi * hertz * time + random.uniform(0, 6)) + 0.2 * random.normal(size=len(time))
        soundfile.write(folder / f"{index}.wav", tone / 4, rate)
        rows.append({"path": f"{index}.wav", "label": label})
    pd.DataFrame(rows).to_csv(folder / "labels.csv", index=False)
    return folder / "labels.csv"


def write_pictures(folder, count=40):
    """A folder for each class, of dark and light pictures in unequal sizes."""
    random = np.random.default_rng(0)
    for index in range(count):
        label, level = [("dark", 70), ("light", 180)][index % 2]
        (folder / label).mkdir(parents=True, exist_ok=True)
        pixels = random.normal(level, 20, (*random.integers(28, 40, 2), 3)).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(folder / label / f"{index}.png")
    return folder


def write_encoder(folder, architecture="test_resnet", seed=0, **arguments):
    """A tiny timm model with random weights, saved as the hub would hold it."""
    import timm
    import torch
    from safetensors.torch import save_file

    torch.manual_seed(seed)
    network = timm.create_model(architecture, **arguments)
    folder.mkdir(parents=True, exist_ok=True)
    save_file(network.state_dict(), folder / "model.safetensors")
    config = {"architecture": architecture, "model_args": arguments, "pretrained_cfg": network.pretrained_cfg}
    (folder / "config.json").write_text(json.dumps(config))
    return str(folder)


def texture(seed, width=96):
    """A grey picture of random blobs, 96 pixels high."""
    coarse = np.random.default_rng(seed).normal(128, 40, (32, width // 3)).clip(0, 255).astype(np.uint8)
    return Image.fromarray(coarse).resize((width, 96), Image.Resampling.BICUBIC)
