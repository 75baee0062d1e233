from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dubio import metrics
from dubio.base.errors import InputError
from dubio.doppler.simulation.monitoring import Monitoring
from dubio.inputs import read_samples
from dubio.labels import Noise, add_noise, read_labels
from dubio.training.fitting import fit
from dubio.training.run import Run
from dubio.training.settings import Settings
from dubio.workflows.doppler.detection import Detection, detect_emboli
from dubio.workflows.doppler.simulation import simulate_doppler
from dubio.workflows.train import train
from tests.doppler.planting import blood, plant, save


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    monitoring = Monitoring(minutes=2, events_per_hour=1200)
    return simulate_doppler(tmp_path_factory.mktemp("data"), monitoring, recordings=4, events=900).folder


def labelled(folder, data):
    """The hits in a folder, with their true classes as labels."""
    hits, truth = (pd.read_csv(path) for path in (folder / "hits.csv", data / "truth.csv"))
    for table in (hits, truth):
        table["name"] = table["recording"].str[-10:]
    nearest = pd.merge_asof(
        hits.sort_values("time_s"), truth.sort_values("time_s"), on="time_s", by="name", direction="nearest"
    )
    return hits.assign(label=hits["path"].map(nearest.set_index("path")["true_class"])).drop(columns="name")


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    found = detect_emboli(data / "recordings.csv", tmp_path_factory.mktemp("found")).folder
    labelled(found, data).to_csv(found / "hits.csv", index=False)
    return train(found / "hits.csv", tmp_path_factory.mktemp("run"), folds=0).folder


def test_hits_with_labels_train_a_model_that_classes_other_recordings(run, tmp_path):
    monitoring = Monitoring(minutes=3, sample_rate=11025, layout="forward-reverse", events_per_hour=1200)
    data = simulate_doppler(tmp_path / "data", monitoring, recordings=1, events=0, seed=5).folder
    output = detect_emboli(data / "recordings.csv", tmp_path / "out", model=run)
    hits = labelled(output.folder, data)
    scores = hits[["p_artifact", "p_gaseous", "p_solid"]]
    np.testing.assert_allclose(scores.sum(axis=1), 1, atol=1e-6)
    assert (hits["predicted"] == hits["label"]).mean() > 0.75
    doubtful = (scores.max(axis=1) < 0.8) | ((hits["predicted"] == "artifact") != (hits["kind"] == "artifact"))
    assert hits["check"][doubtful].all()
    assert 0 < hits["check"].mean() < 0.6
    row = pd.read_csv(output.folder / "recordings.csv").iloc[0]
    assert row["predicted_solid"] == (hits["predicted"] == "solid").sum()
    # The model's scores beside an empty label are no labels.
    assert not read_labels(output.folder / "hits.csv", required=False).labels.labelled.any()


def test_a_model_of_simulated_data_says_so_of_real_recordings_too(run, tmp_path):
    signal = blood(5, 4000)
    plant(signal, 4000, 2, db=15)
    output = detect_emboli(save(tmp_path / "a.wav", signal, 4000), tmp_path / "out", Detection(30), model=run)
    assert "The model was trained on simulated data." in output.summary
    assert "predicted" in pd.read_csv(output.folder / "hits.csv")


def test_a_model_of_other_signals_is_refused(run, data, tmp_path):
    loaded = Run.load(run)
    replace(loaded, preprocessing={**loaded.preprocessing, "channels": 1}).save(tmp_path)
    with pytest.raises(InputError, match="not trained on I/Q clips"):
        detect_emboli(data / "recordings.csv", tmp_path / "out", model=tmp_path)


def test_the_default_model_withstands_noisy_soft_labels(data):
    sheet = read_labels(data / "events.csv")
    labels, test = sheet.labels, sheet.labels.within("test")
    fitted = fit(read_samples(sheet), add_noise(labels, Noise(rate=0.4)), Settings(folds=0))
    assert 0.75 < metrics.mcc(fitted.predictions.predicted[test], labels.given[test]) < 0.93
