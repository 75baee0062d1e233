import numpy as np
import pandas as pd
import pytest
import soundfile
import timm
from PIL import Image
from typer.testing import CliRunner

import dubio
from dubio.cli.app import app
from dubio.inputs.images import Images
from dubio.methods.registry import METHODS
from dubio.slides.simulation import simulate_slides
from dubio.workflows.study import running
from dubio.workflows.study.scoring import Outcome
from dubio.workflows.study.training import Trainer
from tests.clusters import dask_cluster


def results(output):
    return pd.read_csv(output.folder / "results.csv")


@pytest.fixture
def trained(monkeypatch):
    """The cells that are trained, in order."""
    cells, real = [], Trainer.run
    monkeypatch.setattr(Trainer, "run", lambda self, unit: cells.extend(unit) or real(self, unit))
    return cells


@pytest.fixture
def _no_report(monkeypatch):
    monkeypatch.setattr(running, "write_study", lambda *_: ["Done."])


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    timm.models._hub.save_for_hf(timm.create_model("test_resnet"), folder, safe_serialization=True)
    return folder.as_posix()


def test_the_command_writes_a_row_for_each_run_with_tables_and_a_report(file, edit, tmp_path):
    edit("seeds = 2", "seeds = 2\ntitle = '<b>Mine</b>'")
    ran = CliRunner().invoke(app, ["study", str(file), "-o", str(tmp_path / "out")])
    assert ran.exit_code == 0, ran.output
    assert "Finished 6 of 12 runs. About" in ran.output
    assert "In accuracy, auto is" in ran.output.replace("With linear, in", "In")
    rows = pd.read_csv(tmp_path / "out" / "results.csv")
    assert len(rows.drop_duplicates(["method", "rate", "seed"])) == len(rows) == 12
    assert rows.query("rate == 0")["accuracy"].min() > 0.9
    realised = rows.groupby(["rate", "seed"])["realised_rate"]
    assert (realised.nunique() == 1).all()
    assert realised.first().tolist() == pytest.approx([0, 0, 0.3, 0.3], abs=0.1)
    page = (tmp_path / "out" / "report.html").read_text()
    assert "&lt;b&gt;Mine" in page
    assert "<b>Mine" not in page
    assert page.count("data:image/svg+xml") >= 4
    assert r"\begin{tabular}{lrrr}" in (tmp_path / "out" / "tables.tex").read_text()


@pytest.mark.usefixtures("_no_report")
def test_a_stopped_study_carries_on_to_the_same_results(file, tmp_path, monkeypatch, trained):
    unbroken = results(dubio.study(file, tmp_path / "unbroken"))

    def stop(message):
        if message.startswith("Finished") and sum(cell.seed == 0 for cell in trained) == 6:
            raise KeyboardInterrupt

    trained.clear()
    with monkeypatch.context() as patch:
        patch.setattr(running, "say", stop)
        with pytest.raises(KeyboardInterrupt):
            dubio.study(file, tmp_path / "out")
    trained.clear()
    pd.testing.assert_frame_equal(results(dubio.study(file, tmp_path / "out")), unbroken)
    assert {cell.seed for cell in trained} == {1}


def test_a_failed_run_is_recorded_and_can_be_tried_again(file, edit, tmp_path, monkeypatch, trained):
    edit('"jsd"', '"gjs"')
    edit("seeds = 2", "seeds = 1")
    with monkeypatch.context() as patch:
        patch.setattr(METHODS["gjs"], "forward", lambda *_: 1 / 0)
        output = dubio.study(file, tmp_path / "out")
    failed = results(output).query("status == 'failed'")
    assert (set(failed["method"]), len(failed), results(output)["accuracy"].count()) == ({"gjs"}, 2, 4)
    assert "2 of them failed" in output.summary[1]
    assert "ZeroDivisionError" in (output.folder / "report.html").read_text()

    edit('"auto"', '"auto", "lsr"')
    with pytest.raises(dubio.InputError, match="already holds other work"):
        dubio.study(file, output)
    trained.clear()
    assert results(dubio.study(file, output, extend=True))["accuracy"].count() == 8
    assert {cell.method for cell in trained} == {"gjs", "lsr"}


@pytest.mark.usefixtures("_no_report")
def test_runs_on_other_labels_are_not_kept(file, tmp_path, trained):
    dubio.study(file, tmp_path / "out")
    table = file.parent / "labels.csv"
    table.write_text(table.read_text().replace(",a,", ",b,", 1))
    dubio.study(file, tmp_path / "out", extend=True)
    assert len(trained) == 24


@pytest.mark.usefixtures("_no_report")
def test_a_cluster_that_loses_a_worker_gives_a_serial_runs_results(file, edit, tmp_path, monkeypatch):
    edit("seeds = 2", "seeds = 6")
    serial = dubio.study(file, tmp_path / "serial")
    with dask_cluster(tmp_path) as cluster:
        real, saved = Outcome.save, []

        def save(outcome, path):
            real(outcome, path)
            saved.append(path)
            if len(saved) == 12:
                cluster.workers[0].kill()

        monkeypatch.setattr(Outcome, "save", save)
        spread = dubio.study(file, tmp_path / "spread", cluster=cluster.address)
        assert [worker.poll() is None for worker in cluster.workers] == [False, True]
    pd.testing.assert_frame_equal(results(spread), results(serial), atol=1e-6)


def write_study(folder, models, methods, rest):
    (folder / "study.toml").write_text(f"models = {models}\nmethods = {methods}\nseeds = 2\n[data]\n{rest}")
    return folder / "study.toml"


@pytest.mark.usefixtures("_no_report")
@pytest.mark.parametrize("finetune", ["false", "true"])
def test_images_are_decoded_once(tmp_path, monkeypatch, encoder, finetune):
    random = np.random.default_rng(len(finetune))
    for number in range(24):
        (folder := tmp_path / "images" / ("dark", "light")[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(80, size=(16, 16, 3), dtype=np.uint8) + 150 * (number % 2)).save(
            folder / f"{number}.png"
        )
    loaded, real = [], Images.load
    monkeypatch.setattr(Images, "load", lambda self, rows, draws=None: loaded.extend(rows) or real(self, rows))
    rest = f"table = 'images'\n[training]\nsize = 32\nepochs = 2\nfinetune = {finetune}"
    rows = results(dubio.study(write_study(tmp_path, [encoder], ["ce", "gce"], rest), tmp_path / "out"))
    assert rows["status"].tolist() == ["done"] * 4
    # A frozen encoder first checks its shortcuts on two.
    assert sorted(loaded[2 * (finetune == "false") :]) == list(range(24))


def test_a_trial_on_signals_is_brief_and_says_how_long_the_study_would_take(tmp_path, trained):
    for number in range(20):
        soundfile.write(tmp_path / f"{number}.wav", np.sin(np.arange(96) * (0.3 + number % 2) + number) / 2, 1000)
    table = pd.DataFrame({"path": [f"{number}.wav" for number in range(20)], "label": ["low", "high"] * 10})
    table.to_csv(tmp_path / "labels.csv", index=False)
    file = write_study(tmp_path, ["compact"], ["ce", "jsd"], "table = 'labels.csv'\n[noise]\nrates = [0, 0.2]")
    output = dubio.study(file, tmp_path / "out", trial=True)
    assert output.folder == tmp_path / "out" / "trial"
    assert [(cell.seed, cell.noise.rate) for cell in trained] == [(0, 0.2)] * 2
    assert results(output)["sensitivity"].count() == 2
    assert "The whole study has 8 runs: roughly" in output.summary[-1]


def test_slides_train_on_rough_outlines_and_are_scored_against_exact_ones(tmp_path, encoder):
    simulate_slides(tmp_path, count=6, side=384, margin=48)
    rest = "slides = 'rough.csv'\ntruth = 'exact.csv'\n[slides]\ntile = 64\nbackground = 'healthy'\nmaps = 1"
    file = write_study(tmp_path, [encoder], ["ce", "tnf"], rest + "\n[training]\nepochs = 3")
    file.write_text(file.read_text().replace("seeds = 2", "seeds = 1"))
    output = dubio.study(file, tmp_path / "out")
    assert results(output)["status"].tolist() == ["done"] * 2
    assert (output.folder / "report.html").read_text().count("data:image/jpeg") == 4
    material = running.read_material(running.read_toml(file, running.Study, tmp_path))
    assert 0 < material.truth[:, 1:].sum() < 0.7 * material.labels.distributions[:, 1:].sum()
