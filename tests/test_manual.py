"""The manual's examples run, with the encoders already on disk, and none of them opens a connection."""

import re
import shlex
import shutil
import socket
import zipfile
from pathlib import Path

import huggingface_hub
import numpy as np
import pandas as pd
import pytest
import torch
from hatchling.builders.wheel import WheelBuilder
from typer.testing import CliRunner

import dubio
from dubio.cli import app
from dubio.models.encoder import DEFAULT_FINETUNED, DEFAULT_FROZEN
from dubio.slides.simulation import simulate_slides
from tests.planted import clusters, write_encoder, write_pictures

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [page for page in sorted((ROOT / "docs").glob("*.md")) if EXAMPLE.search(page.read_text(encoding="utf-8"))]
COUNT = 40


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """All that the examples name, with tiny stand-ins for the encoders in the hub's cache."""
    folder = tmp_path_factory.mktemp("manual")
    paths = sorted(
        path.relative_to(folder).as_posix() for path in write_pictures(folder / "pictures", COUNT).glob("*/*")
    )
    names, rows = np.repeat(["benign", "malignant"], COUNT // 2), np.arange(COUNT)
    table = pd.DataFrame(
        {"path": paths, "label": names, "patient": rows // 2, "subject": rows // 2, "scanner": rows % 2}
    )
    table[rows % 5 > 0].to_csv(folder / "labels.csv", index=False)
    table[rows % 5 == 0].to_csv(folder / "other-centre.csv", index=False)
    shutil.copytree(folder / "pictures" / "dark", folder / "new")
    features = np.random.default_rng(0).normal(size=(COUNT, 8)) + 2 * (names == "benign")[:, None]
    np.save(folder / "features.npy", features[rows % 5 > 0])
    np.save(folder / "new.npy", features[:3])
    np.save(folder / "out-of-fold.npy", torch.tensor(features[rows % 5 > 0, :2]).softmax(dim=1))
    reads = pd.DataFrame({rater: np.roll(names[rows % 5 > 0], shift) for shift, rater in enumerate("ABC")})
    reads.to_excel(folder / "reads.xlsx", index=False)
    votes = reads.melt(var_name="annotator", value_name="label", ignore_index=False).reset_index(names="item")
    votes.to_csv(folder / "votes.csv", index=False)
    slides = pd.read_csv(simulate_slides(folder, count=4, side=320, margin=24))
    slides.to_csv(folder / "slides.csv", index=False)
    slides.tail(2).to_csv(folder / "test-slides.csv", index=False)
    for name in (DEFAULT_FROZEN, DEFAULT_FINETUNED, "timm/resnet50.a1_in1k"):
        repository = folder / "hub" / f"models--{name.replace('/', '--')}"
        write_encoder(repository / "snapshots" / "0")
        (repository / "refs").mkdir()
        (repository / "refs" / "main").write_text("0")
    return folder


@pytest.fixture
def connections(files, monkeypatch):
    """The attempts to reach any address, each of which is stopped before it starts."""
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("The tests are offline.")

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(files / "hub"))
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    for name in ("connect", "connect_ex", "sendto"):
        monkeypatch.setattr(socket.socket, name, refuse)
    return attempts


def variables():
    values, y, _ = clusters(60)
    logits, targets = torch.tensor(values[:, :3]), torch.tensor(y)
    arrays = {"X": values, "X_new": values, "X_test": values, "y": y, "y_test": y, "labels": y, "targets": targets}
    patients = dict.fromkeys(["patients", "patient_codes"], np.arange(60) // 3)
    scores = {"logits": logits, "probabilities": logits.softmax(dim=1).numpy(), "overlap": y, "sizes": 2 * y + 1}
    return {"dubio": dubio, "votes": pd.read_csv("votes.csv"), **arrays, **patients, **scores}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_without_a_connection(page, files, connections, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work", ignore=shutil.ignore_patterns("hub")))
    for language, code in EXAMPLE.findall(page.read_text(encoding="utf-8")):
        if language == "toml":
            Path(code.split()[1]).write_text(code)
        elif language == "python":
            exec(code, variables())
        for line in code.splitlines() if language == "sh" else ():
            program, *words = shlex.split(line, comments=True)
            result = CliRunner().invoke(app, [str(each) for word in words for each in expanded(word)])
            assert (program, result.exit_code) == ("dubio", 0), f"{line}\n{result.output}{result.exception!r}"
    assert not connections


def expanded(word):
    return sorted(Path().glob(word)) if "*" in word else [word]


def test_an_encoder_that_cannot_be_fetched_ends_in_advice(files, connections, tmp_path, monkeypatch):
    def unreachable(*_, **__):
        raise OSError("No route.")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    with pytest.raises(dubio.InputError, match="Check the name and the connection"):
        dubio.train(files / "labels.csv", tmp_path / "run", model="resnet34")


def test_the_wheel_holds_every_template_and_static_file(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    sources = [path for path in (ROOT / "src").glob("dubio/**/*.*") if path.suffix != ".pyc"]
    with zipfile.ZipFile(wheel) as archive:
        assert {path.relative_to(ROOT / "src").as_posix() for path in sources} <= set(archive.namelist())
