"""Copies through whole commands: the split, the scores, audit.csv, the report and saved features."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import dubio
from dubio.cli import app
from dubio.inputs import Reading
from dubio.workflows.common import Data
from tests.planted import clusters, texture, write_encoder, write_tones

COUNT, COPIES = 30, 10


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The last pictures are cropped copies of the first, each under another patient, and one with another label."""
    folder = tmp_path_factory.mktemp("copies")
    source = np.r_[:COUNT, :COPIES]
    for row, seed in enumerate(source):
        (texture(seed) if row < COUNT else texture(seed).crop((4, 2, 94, 95))).save(folder / f"{row}.jpg")
    table = pd.DataFrame({"path": [f"{row}.jpg" for row in range(len(source))], "source": source})
    table = table.assign(label=np.where(source % 2, "odd", "even"), patient=table.index)
    table.loc[COUNT, "label"] = "odd"
    table.to_csv(folder / "labels.csv", index=False)
    write_encoder(folder / "encoder")
    return folder


@pytest.fixture(scope="module")
def run(folder):
    return dubio.train(folder / "labels.csv", folder / "run", model=str(folder / "encoder"))


def assert_planted_groups(audit):
    assert (audit["copy_group"].notna() == (audit["source"] < COPIES)).all()
    assert audit.groupby("copy_group")["source"].nunique().tolist() == [1] * COPIES


def copies_of(table, features=None):
    return Data.read(table, features, None, Reading()).sheet.labels.copies


def test_copies_stay_together_across_patients_who_are_still_counted(run):
    audit = pd.read_csv(run.folder / "audit.csv")
    assert_planted_groups(audit)
    assert audit.groupby("source")["split"].nunique().max() == 1
    assert run.metrics["patients"] == (audit["split"] == "test").sum()
    assert run.metrics["cross_validated"]["patients"] == (audit["split"] == "train").sum()


def test_the_report_counts_the_copies_and_shows_those_that_conflict(run):
    summary, page = " ".join(run.summary), (run.folder / "report.html").read_text()
    assert "20 samples are copies or near copies, in 10 groups" in summary
    assert "20 patients share a copy" in summary
    assert "different labels in 1 group" in summary
    gallery = page.split("Copy group 1<")[1].split("</figure>")[0]
    assert (gallery.count("<img"), 'alt="0.jpg"' in gallery, f'alt="{COUNT}.jpg"' in gallery) == (2, True, True)


def test_an_audit_that_is_fed_back_gets_fresh_groups(folder, run, tmp_path):
    pd.read_csv(run.folder / "audit.csv").assign(copy_group=1).to_csv(run.folder / "stale.csv", index=False)
    dubio.audit_labels(run.folder / "stale.csv", tmp_path, model=str(folder / "encoder"))
    audit = pd.read_csv(tmp_path / "audit.csv")
    assert audit.filter(like="copy_group").shape[1] == 1
    assert_planted_groups(audit)


def test_test_samples_with_a_copy_in_training_are_not_scored(folder, tmp_path):
    table = pd.read_csv(folder / "labels.csv")
    table.assign(split=np.where(table.index < 24, "train", "test")).to_csv(folder / "split.csv", index=False)
    run = dubio.train(folder / "split.csv", tmp_path / "run", model=str(folder / "encoder"))
    assert (
        run.metrics["samples"] == dubio.evaluate(run, folder / "split.csv", tmp_path / "again").metrics["samples"] == 6
    )
    assert "leave out 10 held-out samples" in " ".join(run.summary)


@pytest.mark.parametrize("name", ["features.csv", "features.npy"])
def test_saved_features_train_with_their_copies_together(folder, run, tmp_path, name):
    arguments = ["embed", folder / "labels.csv", "-o", tmp_path / name, "--model", folder / "encoder"]
    assert "40, of which 20 are copies" in CliRunner().invoke(app, list(map(str, arguments))).output
    dubio.train(folder / "labels.csv", tmp_path / "run", features=tmp_path / name)
    audit, from_images = (pd.read_csv(each / "audit.csv", index_col="item") for each in (tmp_path / "run", run.folder))
    assert_planted_groups(audit)
    assert audit["split"].to_dict() == from_images["split"].to_dict()


def test_saved_features_find_their_rows_in_a_table_of_another_order(folder, run, tmp_path):
    saved = dubio.embed(folder / "labels.csv", tmp_path / "features.csv", model=str(folder / "encoder"))
    data = Data.read(run.folder / "audit.csv", tmp_path / "features.csv", None, Reading())
    expected = saved.set_index("item").loc[data.sheet.labels.items].drop(columns="copy_group")
    assert np.array_equal(data.samples.values, expected)


def test_what_cannot_be_saved_is_refused(folder, run, tmp_path):
    for table, name, message in [
        (folder / "labels.csv", "features.xlsx", "neither a .csv nor an .npy"),
        (run.folder / "audit.csv", "features.npy", "would not pair up"),
        (write_tones(tmp_path, 2), "features.csv", "Only images"),
    ]:
        with pytest.raises(dubio.InputError, match=message):
            dubio.embed(table, tmp_path / name)


def test_a_column_of_copy_groups_is_honoured_and_is_no_feature():
    values, given, _ = clusters(4)
    table = pd.DataFrame({"x": values[:, 0], "label": given, "copy_group": ["a", None, "a", None]})
    assert copies_of(table, table).tolist() == copies_of(table, values).tolist() == [0, 1, 0, 2]
    assert Data.read(table, table, None, Reading()).samples.preprocessing.names == ("x",)


def test_a_placeholder_does_not_join_all_the_patients():
    values, given, _ = clusters(60)
    values[:20] = 0
    values[21] = values[20]
    assert len(set(copies_of(pd.DataFrame({"label": given, "patient": range(60)}), values))) == 59
