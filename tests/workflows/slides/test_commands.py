import json
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
import shapely
import tifffile
import torch
from PIL import Image
from typer.testing import CliRunner

import dubio
from dubio import InputError
from dubio.cli import app
from dubio.methods.tnf import Tnf
from dubio.models.encoder import Encoder
from dubio.models.freezing import LEAST_COSINE, least_cosine
from dubio.slides import Grid, Tiles, open_slide, tissue_grid
from dubio.slides.simulation import simulate_slides
from dubio.training import loop
from dubio.training.onnx import session
from dubio.workflows.slides import Cutting, Outlining, SlideTraining, embed_slides, map_slides, sweep, train_slides
from dubio.workflows.slides.demo import untrained_encoder
from dubio.workflows.slides.model import SlideModel
from tests.slides.files import geojson, pyramid

OPTIONS = SlideTraining(Cutting(48), Outlining("healthy"))


def run_command(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slides")
    simulate_slides(folder, count=6, side=576, margin=48)
    untrained_encoder(folder / "encoder")
    return folder


def table_of(data, kind="rough"):
    table = pd.read_csv(data / f"{kind}.csv")
    paths = {column: [str(data / path) for path in table[column]] for column in ("slide", "outlines")}
    return table.assign(**paths, split=["train"] * 4 + ["test"] * 2)


def train(data, table, output, options=OPTIONS, **settings):
    return train_slides(table, output, options, model=str(data / "encoder"), **{"method": "ce", "folds": 0} | settings)


@pytest.fixture(scope="module")
def run(data):
    table_of(data).to_csv(data / "split.csv", index=False)
    options = ["--tile", 48, "--background", "healthy", "--model", data / "encoder", "--epochs", 2]
    result = run_command("slide", "train", data / "split.csv", "-o", data / "run", *options)
    assert result.exit_code == 0, result.output
    assert "tiles of 4 slides" in result.output
    assert "Expect about" in result.output
    return data / "run"


def lesion(path):
    return shapely.union_all(shapely.get_parts(shapely.from_geojson(path.read_text())))


def test_the_default_is_tnf_and_it_beats_cross_entropy_against_the_truth(data, run, tmp_path):
    assert json.loads((run / "run.json").read_text())["settings"]["method"] == "tnf"
    plain = train(data, table_of(data), tmp_path / "ce")
    tnf, ce = (
        dubio.evaluate(each, table_of(data, "exact"), tmp_path / n).metrics for each, n in [(run, "a"), (plain, "b")]
    )
    assert tnf["dice"] > max(0.7, ce["dice"])
    assert tnf["slides"]["samples"] == 2
    assert tnf["slides"]["accuracy"] == 1


def test_the_audit_doubts_tiles_in_the_margin(data, run):
    flagged = pd.read_csv(run / "audit.csv").query("flagged and given != 'healthy'")
    truths = [lesion(data / "exact" / f"{patient}.geojson") for patient in flagged.patient]
    assert len(flagged) > 5
    assert shapely.contains_xy(truths, flagged.x + 24, flagged.y + 24).mean() < 0.2


def test_a_map_rectifies_outlines_and_says_which_are_in_sample(data, run, tmp_path):
    table = table_of(data).iloc[[0, 5]]
    map_slides(run, table, tmp_path)
    slides, tiles = pd.read_csv(tmp_path / "slides.csv"), pd.read_csv(tmp_path / "tiles.csv")
    assert slides.grade.tolist() == table.label.tolist()
    assert slides.in_sample.tolist() == [True, False]
    assert slides.tissue_mm2.sum() == pytest.approx(len(tiles) * 0.024**2)
    for stem, given, in_sample in zip(slides.stem, table.slide, slides.in_sample, strict=True):
        path = tmp_path / "rectified" / f"{stem}.geojson"
        true, rough = (lesion(data / kind / path.name) for kind in ("exact", "rough"))
        assert (lesion(path) ^ true).area < 0.6 * (rough ^ true).area
        assert json.loads(path.read_text())["features"][0]["properties"]["in_sample"] is in_sample
        own = tiles[tiles.slide == given]
        inside = shapely.contains_xy(true, own.x + 24, own.y + 24)
        assert own.alpha[inside].mean() < 0.4 < 0.8 < own.alpha[~inside].mean()
        assert Image.open(tmp_path / "comparisons" / f"{stem}.jpg").width > 3 * 576
    assert (tmp_path / pd.read_csv(tmp_path / "rectified.csv").outlines[0]).is_file()


def test_a_slide_at_twice_the_magnification_gets_the_same_map(data, run, tmp_path):
    source = data / "slides" / "slide_5.jpg"
    pyramid(
        tmp_path / "40x.tif",
        np.asarray(Image.open(source).resize((1152, 1152), Image.Resampling.NEAREST)),
        0.25,
        (1, 2),
    )
    map_slides(run, pd.DataFrame({"slide": [source, tmp_path / "40x.tif"], "mpp": [0.5, None]}), tmp_path / "map")
    coarse, fine = (part for _, part in pd.read_csv(tmp_path / "map" / "tiles.csv").groupby("size"))
    assert np.array_equal(2 * coarse[["x", "y", "size"]], fine[["x", "y", "size"]])
    assert np.allclose(coarse.p_healthy, fine.p_healthy, atol=1e-4)


def test_a_map_goes_past_a_broken_slide_and_resumes_after_a_kill(data, run, tmp_path, monkeypatch):
    (tmp_path / "broken.svs").write_bytes(b"II*\0")
    slides, mapped = [data / "slides" / "slide_1.jpg", tmp_path / "broken.svs", data / "slides" / "slide_2.jpg"], []
    real = SlideModel.map

    def dying(model, grid, outlines):
        mapped.append(grid.slide.path.stem)
        if len(mapped) == 2:
            raise KeyboardInterrupt
        return real(model, grid, outlines)

    monkeypatch.setattr(SlideModel, "map", dying)
    with pytest.raises(KeyboardInterrupt):
        map_slides(run, slides, tmp_path / "map", slide_mpp=0.5)
    output = map_slides(run, slides, tmp_path / "map", slide_mpp=0.5)
    assert mapped == ["slide_1", "slide_2", "slide_2"]
    assert pd.read_csv(output.folder / "tiles.csv").slide.nunique() == 2
    assert pd.read_csv(output.folder / "problems.csv").slide.tolist() == [str(slides[1])]
    assert "broken.svs" in output.summary[-1]


def test_a_slide_of_unknown_resolution_is_refused(data, run, tmp_path):
    result = run_command("slide", "map", run, data / "slides" / "slide_1.jpg", "-o", tmp_path)
    assert result.exit_code == 2
    assert "does not record its resolution" in result.output


def test_training_goes_past_a_slide_that_is_damaged_only_at_full_resolution(data, tmp_path):
    table = table_of(data)
    path = pyramid(
        tmp_path / "damaged.tif", np.asarray(Image.open(table.slide[0]).resize((2304, 2304))), factors=(1, 4)
    )
    with tifffile.TiffFile(path) as file:
        offset = file.pages[0].dataoffsets[40]
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(200))
    table.loc[0, ["slide", "outlines", "label"]] = str(path), "", "healthy"
    output = train(data, table, tmp_path / "run", SlideTraining(Cutting(192), Outlining("healthy"), 200), size=32)
    assert "damaged.tif is damaged" in pd.read_csv(output.folder / "problems.csv").problem[0]
    assert pd.read_csv(output.folder / "tiles.csv").slide.nunique() == 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"outlines": ""}, "has no outlines.*set its label to 'healthy'"),
        ({"mpp": np.nan}, "does not record its resolution"),
        ({"outlines": "far.geojson"}, "miss the slide"),
    ],
)
def test_a_fault_in_the_table_stops_training(data, tmp_path, monkeypatch, change, message):
    monkeypatch.chdir(tmp_path)
    geojson(tmp_path / "far.geojson", ("", shapely.box(5000, 5000, 6000, 6000)))
    table = table_of(data)
    table.loc[1, list(change)] = list(change.values())
    with pytest.raises(InputError, match=message):
        train(data, table, tmp_path / "run")


def test_sampling_is_bounded_and_balanced_but_test_tiles_are_typical(data, tmp_path):
    options = SlideTraining(Cutting(24), Outlining("healthy"), tiles_per_slide=100)
    tiles = pd.read_csv(train(data, table_of(data, "exact"), tmp_path, options).folder / "tiles.csv")
    healthy = (tiles.p_healthy >= 0.5).groupby([tiles.split, tiles.slide]).sum()
    assert (tiles.groupby("slide").size() == 100).all()
    assert (healthy["train"] == 50).all()
    assert (healthy["test"] > 70).all()


def test_partly_annotated_slides_teach_only_inside_their_outlines(data, tmp_path):
    table = table_of(data, "exact")
    table.loc[2, ["outlines", "label"]] = "", "healthy"
    table.to_csv(tmp_path / "t.csv", index=False)
    options = ["--tile", 48, "--background", "healthy", "--model", data / "encoder", "--method", "ce", "--folds", 0]
    renames = ["--partly-annotated", "--rename", "low grade=G1,high grade=G2"]
    assert run_command("slide", "train", tmp_path / "t.csv", "-o", tmp_path / "run", *options, *renames).exit_code == 0
    tiles = pd.read_csv(tmp_path / "run" / "tiles.csv")
    assert set(tiles[tiles.p_healthy > 0].patient) == {"slide_3"}
    assert (tiles[tiles.patient == "slide_1"].p_G1 == 1).all()


def test_fine_tuned_tnf_moves_the_encoder_and_resumes_to_the_same_weights(data, tmp_path, monkeypatch):
    options = SlideTraining(Cutting(48), Outlining("healthy"), tiles_per_slide=8, restain=True)
    settings = {"method": "tnf", "finetune": True, "epochs": 2}
    whole = SlideModel.load(train(data, table_of(data), tmp_path / "whole", options, **settings)).run.networks[0]
    real = Tnf.forward

    def dying(tnf, batch):
        if batch.stage == "rectifying" and batch.progress >= 0.5:
            raise KeyboardInterrupt
        return real(tnf, batch)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        patch.setattr(Tnf, "forward", dying)
        with pytest.raises(KeyboardInterrupt):
            train(data, table_of(data), tmp_path / "killed", options, **settings)
    monkeypatch.setattr(Tnf, "begin", None)
    resumed = SlideModel.load(train(data, table_of(data), tmp_path / "killed", options, **settings)).run.networks[0]
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)
    start = Encoder.pretrained(str(data / "encoder"), 48)
    assert not torch.equal(next(whole.encoder.parameters()), next(start.parameters()))


def test_embedding_writes_each_tiles_features_beside_its_coordinates(data, tmp_path):
    slide = shutil.copy(data / "slides" / "slide_1.jpg", tmp_path)
    embed_slides(
        [slide],
        tmp_path / "out",
        Cutting(96),
        model=str(data / "encoder"),
        slide_mpp=0.5,
        save_tiles=True,
        precision="float32",
    )
    with h5py.File(tmp_path / "out" / "h5_files" / "slide_1.h5") as file:
        features, coords, side = file["features"][:], file["coords"][:], file["coords"].attrs["patch_size"]
    crops = np.stack([np.asarray(Image.open(slide))[y : y + side, x : x + side] for x, y in coords])
    with torch.no_grad():
        assert np.allclose(features, Encoder.pretrained(str(data / "encoder"), 96)(torch.from_numpy(crops)), atol=1e-4)
    tiles = pd.read_csv(tmp_path / "out" / "tiles.csv")
    assert np.array_equal(tiles[["x", "y"]], coords)
    assert np.array_equal(Image.open(tmp_path / "out" / tiles.path[7]), crops[7])


def test_tnf_is_refused_for_what_is_no_slide(tmp_path):
    labels = pd.DataFrame({"label": ["a", "b"] * 20})
    with pytest.raises(InputError, match="dubio slide train"):
        dubio.train(labels, tmp_path, features=np.random.default_rng(0).random((40, 3)), method="tnf")


def test_slides_with_a_grade_and_no_outlines_are_scored_whole_and_never_as_healthy(data, run, tmp_path):
    metrics = dubio.evaluate(run, table_of(data).drop(columns="outlines"), tmp_path).metrics
    assert list(metrics) == ["slides"]
    assert metrics["slides"]["confusion"] == [[0, 0, 0], [0, 1, 0], [0, 0, 1]]


def test_a_map_reads_each_tile_once_in_any_chunks_and_onnx_agrees(data, run, tmp_path, monkeypatch):
    model = SlideModel.load(run).at("float32", ())
    grid, reads, real = tissue_grid(open_slide(data / "slides" / "slide_5.jpg", 0.5), model.tiling), [], Grid.read
    tiles = Tiles.of(grid, model.tiling)
    expected, pixels = model.run.predict(tiles).probabilities, tiles.load(np.arange(len(grid)))
    monkeypatch.setattr(Grid, "read", lambda grid, row, side: reads.append(row) or real(grid, row, side))
    monkeypatch.setattr(sweep, "_CHUNK_TILES", 25)
    np.testing.assert_allclose(model.map(grid)[0].probabilities, expected, atol=1e-3)
    # Two tiles of a chunk are also read to check the encoder's shortcuts.
    assert sorted(set(reads)) == list(range(len(grid)))
    assert len(reads) <= len(grid) + 2 * -(-len(grid) // 25)

    dubio.export(run, tmp_path / "tnf.onnx")
    around = grid.around(np.arange(len(grid)), 3)
    inputs = {"pixels": pixels[around], "tissue": around >= 0}
    np.testing.assert_allclose(session((tmp_path / "tnf.onnx").read_bytes()).run(None, inputs)[0], expected, atol=2e-3)


def test_int8_gives_nearly_the_same_features_or_is_refused(data, tmp_path, monkeypatch):
    def features(precision, name):
        options = {"model": str(data / "encoder"), "slide_mpp": 0.5, "precision": precision}
        embed_slides([data / "slides" / "slide_1.jpg"], tmp_path / name, Cutting(96), **options)
        with h5py.File(tmp_path / name / "h5_files" / "slide_1.h5") as file:
            return torch.from_numpy(file["features"][:])

    assert 0.99 <= least_cosine(features("int8", "a"), features("float32", "b")) < 0.999999
    monkeypatch.setitem(LEAST_COSINE, "int8", 1)
    with pytest.raises(InputError, match="Leave out --precision"):
        features("int8", "c")


def test_a_slide_is_not_set_aside_because_the_device_ran_out_of_memory(data, run, tmp_path, monkeypatch):
    table, real = table_of(data).head(2), sweep.Sweep._described

    def short(each, rows):
        if each._grid.slide.path.stem == "slide_2":
            raise torch.OutOfMemoryError
        return real(each, rows)

    with monkeypatch.context() as patch:
        patch.setattr(sweep.Sweep, "_described", short)
        with pytest.raises(InputError, match="ran out of memory"):
            map_slides(run, table, tmp_path)
    map_slides(run, table, tmp_path)
    assert len(pd.read_csv(tmp_path / "slides.csv")) == 2


def test_a_map_applies_the_operating_point(data, tmp_path):
    options = ["--tile", 48, "--background", "healthy", "--model", data / "encoder", "--tiles-per-slide", 40]
    deciding = ["--positive", "low grade,high grade", "--sensitivity", 0.99, "--folds", 0]
    table_of(data).drop(columns="patient").to_csv(tmp_path / "slides.csv", index=False)
    result = run_command("slide", "train", tmp_path / "slides.csv", "-o", tmp_path / "run", *options, *deciding)
    assert "No patients were named" in result.output
    threshold = dubio.Run.load(tmp_path / "run").decision.threshold
    tiles = pd.read_csv(map_slides(tmp_path / "run", table_of(data).tail(1), tmp_path / "map").folder / "tiles.csv")
    assert ((tiles.predicted != "healthy") == (1 - tiles.p_healthy >= threshold)).all()


def test_tnf_trains_in_folds_of_which_one_has_no_lesion(data, tmp_path):
    table = table_of(data).head(4)
    table.loc[1:, ["outlines", "label"]] = "", "healthy"
    options = SlideTraining(Cutting(48), Outlining("healthy"), tiles_per_slide=12)
    assert len(dubio.Run.load(train(data, table, tmp_path, options, method="tnf", folds=2, epochs=1)).networks) == 2
