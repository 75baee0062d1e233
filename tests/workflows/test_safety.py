"""No command loses a file, lets a patient cross a split unnoticed, or passes a name on."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import dubio
from dubio import InputError
from dubio.cli import app
from dubio.slides.simulation import simulate_slides
from tests.planted import clusters, write_encoder, write_features, write_pictures

QUICK = {"folds": 2, "epochs": 1}


def run(command):
    result = CliRunner().invoke(app, command.split())
    return result.exit_code, result.output


def content(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


@pytest.fixture(scope="module")
def doppler(tmp_path_factory):
    """Simulated data in `s`, and in `e` their hits, with a labelled copy of the table."""
    folder = tmp_path_factory.mktemp("doppler")
    dubio.simulate_doppler(folder / "s", dubio.Monitoring(minutes=0.5, events_per_hour=2000), recordings=1, events=0)
    dubio.detect_emboli(folder / "s/recordings.csv", folder / "e")
    hits = pd.read_csv(folder / "e/hits.csv")[["path", "recording"]]
    hits.assign(label=np.resize(["gas", "solid"], len(hits))).to_csv(folder / "e/mine.csv", index=False)
    np.save(folder / "features.npy", np.random.default_rng(0).dirichlet([1, 1], len(hits)))
    votes = pd.concat([hits.assign(annotator=name, label=np.resize(["gas", "solid"], len(hits))) for name in "AB"])
    votes.to_csv(folder / "e/votes.csv", index=False)
    (folder / "study.toml").write_text('data.table = "e/mine.csv"\nseeds = 1')
    dubio.train(folder / "e/mine.csv", folder / "model", folds=0, epochs=1)
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "train e/mine.csv -o e",
        "train e/mine.csv -o s",
        "train e/mine.csv --features features.npy -o e",
        "audit e/mine.csv -o e",
        "audit e/mine.csv --probs features.npy -o e",
        "consensus e/votes.csv -o e",
        "study study.toml -o e",
        "evaluate model e/mine.csv -o e",
        "evaluate model e/mine.csv -o model",
        "doppler detect s/recordings.csv --model model -o model",
        "predict model e/mine.csv -o {clip}",
    ],
)
def test_no_command_replaces_a_model_or_a_file_that_its_table_names(command, doppler, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(doppler, tmp_path / "copy"))
    before, clip = content(tmp_path), "e/" + pd.read_csv("e/mine.csv")["path"][0]
    for flag in ("", " --overwrite"):
        status, said = run(command.format(clip=clip) + flag)
        assert status == 2
        assert "input" in said
        assert "--overwrite" not in said
    assert content(tmp_path) == before


def test_a_users_files_outlast_a_sequence_of_commands_into_one_folder(doppler, tmp_path, monkeypatch):
    monkeypatch.chdir(doppler)
    commands = [
        "doppler simulate --recordings 1 --minutes 0.1 --events 6",
        "doppler detect s/recordings.csv",
        "consensus e/votes.csv",
        "audit e/mine.csv --probs features.npy",
    ]
    mine = []
    for step, command in enumerate([commands[0], *np.random.default_rng(0).permutation(commands)]):
        assert run(f"{command} -o {tmp_path} --overwrite")[0] == 0
        for folder in (tmp_path, *(path for path in tmp_path.iterdir() if path.is_dir())):
            mine.append(folder / f"mine-{step}.wav")
            mine[-1].touch()
    assert run(f"{commands[2]} -o {tmp_path} --overwrite")[0] == 0
    assert set(tmp_path.rglob("*.wav")) == set(mine)


def test_labels_that_features_helped_to_decide_never_become_test_labels(tmp_path):
    values, _, truth = clusters(90, classes=2)
    random = np.random.default_rng(0)
    votes = pd.DataFrame({name: np.where(random.random(90) < 0.3, 1 - truth, truth) for name in "AB"})
    panel = dubio.consensus(votes, tmp_path / "panel", features=values, columns=dubio.Columns(raters=["A", "B"]))
    agreed = pd.read_csv(panel.folder / "consensus.csv")
    trained = dubio.train(panel.folder / "consensus.csv", tmp_path / "run", features=values, **QUICK)
    tested = pd.read_csv(trained.folder / "audit.csv").query("split == 'test'")["item"].to_numpy()
    # Items with the same votes differ only where the features had a say.
    spreads = agreed[agreed["item"].isin(tested)].groupby([votes["A"], votes["B"]])[["votes_p_1", "p_1"]].std().max()
    assert spreads["votes_p_1"] < 1e-9 < 0.01 < spreads["p_1"]
    predicted = dubio.predict(trained, features=values)["p_1"][tested]
    assert trained.metrics["brier"] == pytest.approx(
        2 * ((predicted - agreed["votes_p_1"][tested]) ** 2).mean(), abs=1e-4
    )


@pytest.mark.parametrize("folds", [0, 2])
def test_new_samples_of_patients_that_a_run_trained_on_are_no_test(folds, tmp_path):
    table = write_features(tmp_path, 90).assign(split="train")
    model = dubio.train(table, tmp_path / "run", features=tmp_path / "features.npy", folds=folds, epochs=1)
    later = clusters(90, seed=1)[0]

    def evaluate(first_patient, **options):
        new = table.drop(columns="split").assign(patient=table["patient"] + first_patient)
        return dubio.evaluate(model, new, tmp_path / "scores", features=later, overwrite=True, **options)

    assert evaluate(20).metrics["samples"] == 60
    assert evaluate(20, keep_known_patients=True).metrics["samples"] == 90
    with pytest.raises(InputError, match=r"row 0: the model trained on patient 0.*--keep-known-patients"):
        evaluate(0)
    for path in model.folder.glob("*.csv"):
        path.unlink()
    assert "does not name its patients" in evaluate(0).summary[0]


@pytest.fixture(scope="module")
def ward(tmp_path_factory, doppler):
    """Inputs of every kind, in which each folder's name holds `Ward`, and each file's and person's `Smith`."""
    folder = tmp_path_factory.mktemp("Ward 7")
    write_encoder(folder / "Ward/encoder")
    pictures = sorted(write_pictures(folder / "Ward").rglob("*.png"))
    paths = [path.rename(folder / "Ward" / f"Smith{path.name}") for path in pictures]
    shutil.copy(paths[0], paths[-1])
    table = pd.DataFrame({"path": paths, "label": [path.parent.name for path in pictures]})
    table["patient"] = [f"Smith{at % 10}" for at in range(len(table))]
    votes = pd.concat([table.assign(annotator=f"Dr Smith{at}") for at in range(3)])
    votes.to_csv(folder / "Smith.csv", index=False)
    np.save(folder / "probs.npy", np.random.default_rng(0).dirichlet([1, 1], len(table)))

    shutil.copy(next((doppler / "s/recordings").iterdir()), folder / "Ward/Smith.wav")
    (folder / "Ward/Smith2.wav").touch()
    recordings = {"recording": [folder / "Ward/Smith.wav", folder / "Ward/Smith2.wav"], "patient": "Smith"}
    pd.DataFrame(recordings).to_csv(folder / "Smith-recordings.csv", index=False)

    slides = pd.read_csv(simulate_slides(folder / "Ward", count=3, side=288, margin=24))
    slides["slide"] = [
        (folder / "Ward" / name).rename(folder / f"Ward/Smith{at}.jpg") for at, name in slides["slide"].items()
    ]
    (folder / "Ward/Smith.svs").write_text("broken")
    slides.loc[3] = {**slides.loc[0], "slide": folder / "Ward/Smith.svs"}
    slides.assign(patient=[f"Smith{at}" for at in range(4)], split=["train", "train", "test", "test"]).to_csv(
        folder / "Ward/Smith.csv", index=False
    )
    (folder / "study.toml").write_text(
        'data.slides = "Ward/Smith.csv"\nmodels = ["Ward/encoder"]\nmethods = ["ce"]\nseeds = 1\n'
        'slides = {tile = 48, background = "healthy", tiles_per_slide = 12}'
    )
    return folder


SLIDE_TRAINING = "--tile 48 --background healthy --model Ward/encoder --method ce --folds 0 --tiles-per-slide 12"
REPORTS = {
    "images": [
        "train Smith.csv --model Ward/encoder --folds 2 --method ce --by patient",
        "evaluate {} Smith.csv --by patient",
    ],
    "audit": ["audit Smith.csv --probs probs.npy"],
    "consensus": ["consensus Smith.csv"],
    "doppler": ["doppler detect Smith-recordings.csv"],
    "slides": [
        f"slide train Ward/Smith.csv {SLIDE_TRAINING}",
        "slide map {} Ward/Smith.csv",
        "evaluate {} Ward/Smith.csv",
    ],
    "study": ["study study.toml"],
}


@pytest.mark.parametrize("pseudonyms", [False, True])
@pytest.mark.parametrize("name", REPORTS)
def test_a_report_names_no_folder_and_with_pseudonyms_nobody(name, pseudonyms, ward, tmp_path, monkeypatch):
    monkeypatch.chdir(ward)
    for number, command in enumerate(REPORTS[name]):
        folder = tmp_path / str(number)
        status, said = run(f"{command.format(tmp_path / '0')} -o {folder}" + " --pseudonyms" * pseudonyms)
        assert status == 0, said
        page = re.sub(r'"data:[^"]*"', "", (folder / "report.html").read_text())
        assert "Ward" not in page
        assert ("Smith" in page) != pseudonyms
        if pseudonyms:
            key = pd.read_csv(folder / "report_key.csv")
            assert any(shown in page for shown in key.loc[key["name"].str.contains("Smith"), "shown"])
        if (folder / "run.json").exists():
            passed_on = b"".join(
                (folder / each).read_bytes() for each in ("run.json", "manifest.json", "model.safetensors")
            )
            assert not re.search(rb"Ward|Smith" if pseudonyms else rb"Ward|Smith(?!\.csv)", passed_on)


def test_a_runs_manifest_does_not_name_the_patient_who_stands_out(tmp_path):
    values, _, truth = clusters(300, classes=2)
    table = pd.DataFrame({"label": np.where(np.arange(300) < 15, 1 - truth, truth), "split": "train"})
    table["patient"] = [f"Smith{at // 15}" for at in range(300)]
    output = dubio.train(table, tmp_path, features=values)
    assert "doubt falls on 1 patient" in " ".join(output.summary)
    assert "Smith0" in (tmp_path / "report.html").read_text()
    assert "Smith" not in (tmp_path / "manifest.json").read_text()


def test_other_slides_of_a_patient_that_a_run_trained_on_are_no_test(ward, tmp_path, monkeypatch):
    monkeypatch.chdir(ward)
    assert run(f"slide train Ward/Smith.csv {SLIDE_TRAINING} -o {tmp_path / 'run'}")[0] == 0
    table = pd.read_csv("Ward/Smith.csv")[:3].drop(columns=["split", "outlines"])
    assert dubio.evaluate(tmp_path / "run", table, tmp_path / "fair").metrics["slides"]["samples"] == 1
    with pytest.raises(InputError, match="row 2: the model trained on patient Smith0"):
        dubio.evaluate(tmp_path / "run", table.assign(patient="Smith0"), tmp_path / "unfair")


def test_a_runs_sample_rate_cannot_ask_for_any_amount_of_memory(doppler, tmp_path):
    model = dubio.Run.load(doppler / "model")
    replace(model, preprocessing={**model.preprocessing, "sample_rate": 1e13}).save(tmp_path)
    with pytest.raises(InputError, match="would be too large"):
        dubio.predict(tmp_path, doppler / "e/mine.csv")
