import json

import numpy as np
import pytest

from dubio.base.errors import InputError
from dubio.labels import read_labels
from dubio.workflows.doppler.importing import import_doppler


def add_event(root, name, scores):
    path = root / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"type": scores}))
    path.with_suffix(".png").touch()
    path.with_suffix(".wav").touch()


def test_scores_are_scaled_ties_kept_and_participants_joined(tmp_path):
    root = tmp_path / "data"
    add_event(root, "sub-1/ses-1/run-1/e1", {"A": 0, "EG": 30, "ES": 90})
    add_event(root, "sub-1/ses-2/run-1/e1", {"A": 0.5, "EG": 0.5, "ES": 0})
    add_event(root, "sub-02/ses-1/left/e1", {"A": 0, "EG": 0, "ES": 0})
    (root / "sub-1/ses-1/run-1/run.json").write_text('{"prf": 4400}')
    (root / "participants.csv").write_text("participant_id,centre\n2,Lyon\nsub-1,Troyes\n")
    output = import_doppler(root, tmp_path / "out")
    sheet = read_labels(output.folder / "events.csv")
    assert sheet.labels.classes == ("artifact", "gaseous", "solid")
    np.testing.assert_allclose(sheet.labels.distributions, [[0, 0, 0], [0, 0.25, 0.75], [0.5, 0.5, 0]])
    assert sheet.labels.patients.tolist() == ["sub-02", "sub-1", "sub-1"]
    assert sheet.table.text("centre").tolist() == ["Lyon", "Troyes", "Troyes"]
    assert all(path.is_file() and path.suffix == ".wav" for path in sheet.table.paths("path"))
    assert output.summary[1].startswith("1 with two classes tied for the top score; 1 with no score")


@pytest.mark.parametrize("scores", [{"A": -1, "EG": 2}, {"A": "high"}, {"gas": 1}, "EG"])
def test_a_bad_score_names_its_file(tmp_path, scores):
    add_event(tmp_path, "sub-1/ses-1/run-1/e7", scores)
    with pytest.raises(InputError, match=r"e7\.json: type is"):
        import_doppler(tmp_path, tmp_path / "out")


def test_another_kind_of_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no events"):
        import_doppler(tmp_path, tmp_path / "out")
