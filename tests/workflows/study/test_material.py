import numpy as np
import pandas as pd
import pytest

from dubio import InputError, Noise
from dubio.workflows.study.design import Study
from dubio.workflows.study.material import read_material
from dubio.workflows.study.schema import read_toml


def read(file):
    study = read_toml(file, Study, file.parent)
    return study, read_material(study)


def test_each_seed_has_a_split_of_its_own_by_patient(file):
    study, material = read(file)
    first, again, second = (material.split(study, seed) for seed in (0, 0, 1))
    assert first.scored.tolist() == again.scored.tolist() != second.scored.tolist()
    assert not set(material.labels.patients[first.scored]) & set(first.labels.patients[first.labels.within("train")])


def test_noise_spares_the_test_labels_which_training_never_sees(file):
    study, material = read(file)
    before, split = material.truth.copy(), material.split(study, 0)
    noisy, training = split.with_noise(Noise(rate=0.5)), split.labels.within("train")
    assert split.realised_rate(noisy) == (noisy.given != before.argmax(axis=1))[training].mean()
    assert split.realised_rate(noisy) == pytest.approx(0.5, abs=0.12)
    assert (material.truth == before).all()
    assert set(noisy.given[split.scored]) == {0}


def test_the_items_can_be_limited(file, edit):
    edit("[noise]", "train_items = 50\ntest_items = 7\n[noise]")
    study, material = read(file)
    split = material.split(study, 1)
    assert (split.labels.within("train").sum(), len(split.scored), split.labels.labelled.sum()) == (50, 7, 57)


def test_a_second_table_gives_the_labels_to_score_against(file, edit):
    edit("[noise]", 'truth = "truth.csv"\n[noise]')
    pd.DataFrame({"item": range(238, -1, -2), "label": "c "}).to_csv(file.parent / "truth.csv", index=False)
    study, material = read(file)
    scored = material.split(study, 0).scored
    assert len(scored)
    assert not (scored % 2).any()
    assert (material.truth[scored] == np.array([0, 0, 1])).all()

    pd.DataFrame({"item": [3, 999], "label": "c"}).to_csv(file.parent / "truth.csv", index=False)
    with pytest.raises(InputError, match="row 3: 999 is not an item"):
        read(file)


def test_a_test_sample_with_a_copy_in_training_is_not_scored(file):
    table = pd.read_csv(file.parent / "labels.csv")
    table = table.assign(split=np.where(table.index < 180, "train", "test"), copy_group=table.index % 200)
    table.to_csv(file.parent / "labels.csv", index=False)
    study, material = read(file)
    assert material.split(study, 0).scored.tolist() == list(range(180, 200))
    assert "not scored: 40." in material.notes[-1]
