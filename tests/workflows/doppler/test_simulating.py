import pandas as pd
import pytest

from dubio.base.errors import InputError
from dubio.doppler.simulation.monitoring import Monitoring
from dubio.labels import read_labels
from dubio.workflows.doppler.detection import detect_emboli
from dubio.workflows.doppler.simulation import demo_doppler, simulate_doppler


def test_the_set_of_clips_is_shaped_like_the_papers(tmp_path):
    sheet = read_labels(simulate_doppler(tmp_path, recordings=0).folder / "events.csv")
    labels = sheet.labels
    assert (len(labels), len(set(labels.patients)), len(set(sheet.table.text("centre")))) == (1541, 39, 11)
    assert labels.within("test").mean() == pytest.approx(0.37, abs=0.005)
    assert (labels.classes, labels.soft) == (("artifact", "gaseous", "solid"), True)
    assert set(sheet.table.text("simulated")) == {"true"}


def test_the_seed_decides_every_byte(tmp_path):
    def content(name, seed):
        folder = simulate_doppler(tmp_path / name, Monitoring(minutes=0.2), recordings=1, events=3, seed=seed).folder
        return [path.read_bytes() for path in sorted(folder.rglob("*.wav"))]

    assert content("a", 0) == content("b", 0) != content("c", 1)


def test_the_demo_finds_the_planted_emboli(tmp_path):
    row = pd.read_csv(demo_doppler(tmp_path).folder / "thresholds.csv").set_index("threshold_db").loc[6]
    assert row["found"] == row["marked"] > 15
    assert row["false_events"] == row["artifacts_called_emboli"] == 0


def test_a_simulated_file_says_so_even_without_its_table(tmp_path):
    monitoring = Monitoring(minutes=0.5, sample_rate=8000, layout="reverse-forward", events_per_hour=600)
    data = simulate_doppler(tmp_path / "data", monitoring, recordings=1, events=0).folder
    output = detect_emboli(data / "recordings", tmp_path / "out")
    assert pd.read_csv(output.folder / "hits.csv")["simulated"].tolist() == [True] * 5
    assert "forward on the right" in " ".join(output.summary)
    assert "Simulated data" in (output.folder / "report.html").read_text()


@pytest.mark.parametrize("options", [{"minutes": 0}, {"layout": "stereo"}, {"intensity_db": (9, 6)}])
def test_refuses_what_cannot_be_simulated(options):
    with pytest.raises(InputError):
        Monitoring(**options)
