from dataclasses import asdict

import imagecodecs
import numpy as np
import pandas as pd
import pytest
import soundfile
import tifffile
import torch
from PIL import Image

from dubio import InputError, read_labels
from dubio.base import cache
from dubio.inputs import Reading, read_samples
from dubio.inputs.images import Images
from dubio.models.encoder import Encoder
from dubio.training.embedding import features_at
from tests.planted import write_encoder

GREY = np.arange(256, dtype=np.uint8).reshape(16, 16)
RGB = np.stack([GREY] * 3, axis=-1)


def read(folder, *names, like=None, **reading):
    sheet = read_labels(pd.DataFrame({"path": [str(folder / name) for name in names], "label": "a"}))
    return read_samples(sheet, reading=Reading(**reading), like=like and asdict(like.preprocessing))


WRITERS = {
    "grey.png": lambda path: Image.fromarray(GREY).save(path),
    "palette.png": lambda path: Image.fromarray(GREY).convert("P").save(path),
    "rgba.png": lambda path: Image.fromarray(RGB).convert("RGBA").save(path),
    "grey16.png": lambda path: Image.fromarray(GREY.astype(np.uint16) * 257).save(path),
    "rgb12.png": lambda path: path.write_bytes(imagecodecs.png_encode((RGB * (4095 / 255)).astype(np.uint16))),
    "rgba.tif": lambda path: Image.fromarray(RGB).convert("RGBA").save(path, compression="tiff_lzw"),
    "planar16.tif": lambda path: tifffile.imwrite(
        path, np.stack([GREY.astype(np.uint16) * 257] * 3), photometric="rgb"
    ),
    "float.tif": lambda path: tifffile.imwrite(path, GREY.astype(np.float32) / 255),
    "inverted.tif": lambda path: tifffile.imwrite(path, 255 - GREY, photometric="miniswhite"),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("beside", [[], ["plain.png"]])
def test_every_depth_and_colour_model_gives_the_same_picture(tmp_path, name, beside):
    WRITERS[name](tmp_path / name)
    Image.fromarray(RGB).save(tmp_path / "plain.png")
    np.testing.assert_allclose(read(tmp_path, name, *beside).load(np.array([0]))[0], RGB, atol=1)


def test_deep_images_share_one_window_that_a_run_carries(tmp_path):
    for level in (1000, 1100, 1200):
        tifffile.imwrite(tmp_path / f"{level}.tif", np.full((8, 8), level, np.uint16))
    trained = read(tmp_path, "1000.tif", "1200.tif")
    assert trained.load(np.arange(2))[:, 0, 0, 0].tolist() == [0, 255]
    assert read(tmp_path, "1100.tif", like=trained).load(np.arange(1)).mean() == pytest.approx(127.5, abs=1)


def test_transparency_is_white_and_a_photo_stands_upright(tmp_path):
    Image.new("RGBA", (8, 8), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.new("RGB", (20, 10)).save(tmp_path / "photo.jpg", exif=turned)
    images = read(tmp_path, "clear.png", "photo.jpg")
    assert images.load(np.arange(2))[0].min() == 255
    assert images.preview(1).data.shape == (20, 10, 3)


def test_features_cached_by_a_version_that_ignored_orientation_are_not_reused(tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "turned.tif", GREY, extratags=[(274, "H", 1, 3)])
    tifffile.imwrite(tmp_path / "upright.tif", GREY[::-1, ::-1])
    encoder = Encoder.pretrained(write_encoder(tmp_path / "encoder"), 32)

    def features(name):
        return features_at(encoder, read(tmp_path, name), np.arange(1), torch.device("cpu"), "float32")

    with monkeypatch.context() as patch:
        patch.setattr(cache, "__version__", "0.1.0.dev0")
        patch.setattr("dubio.inputs.images.decode", lambda path: GREY[..., None])
        stale = features("turned.tif")
    np.testing.assert_array_equal(features("turned.tif"), features("upright.tif"))
    assert not np.allclose(features("turned.tif"), stale)


def test_signals_are_brought_to_the_runs_rate(tmp_path):
    for rate in (1000, 4000):
        soundfile.write(tmp_path / f"{rate}.flac", np.sin(2 * np.pi * 20 * np.arange(rate) / rate) / 2, rate)
    trained = read(tmp_path, "1000.flac")
    converted = read(tmp_path, "4000.flac", like=trained).load(np.arange(1))
    np.testing.assert_allclose(converted[..., 20:-20], trained.load(np.arange(1))[..., 20:-20], atol=2e-3)


def test_a_codec_that_cannot_seek_is_read_whole(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.sin(np.arange(3200) / 5) / 2, 8000, "GSM610")
    assert read(tmp_path, "a.wav").preview(0).data.shape == (1, 3200)


def test_arrays_may_lie_either_way_or_be_complex(tmp_path):
    signal = np.random.default_rng(0).normal(size=(2, 50)).astype(np.float32)
    for name, array in {"a": signal, "b": signal.T, "c": signal[0] + 1j * signal[1]}.items():
        np.save(tmp_path / name, array)
    np.testing.assert_array_equal(read(tmp_path, "a.npy", "b.npy", "c.npy").load(np.arange(3)), [signal] * 3)


def test_a_long_signal_is_cut_for_training_and_seen_whole_for_prediction(tmp_path):
    for index, length in enumerate([3, 4, 4, 4, 4, 4, 7]):
        np.save(tmp_path / str(index), np.arange(length))
    signals = read(tmp_path, *(f"{index}.npy" for index in range(7)))
    assert signals.load(np.array([0, 6]), np.array([0.99, 0.99]))[:, 0].tolist() == [[0, 1, 2, 0], [3, 4, 5, 6]]
    *_, longest = signals.batches(np.arange(7), 64)
    assert signals.load(longest).tolist() == [[[0, 1, 2, 3, 4, 5, 6]]]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["good.png", "absent.png"], "row 1: .*absent.png does not exist"),
        (["good.png", "cut.png"], "row 1: .*cut.png cannot be read as an image"),
        (["stack.tif"], "5 planes"),
        (["good.png", "good.wav"], "not both images or both signals"),
        (["good.wav", "text.wav"], "row 1: .*text.wav cannot be read as a signal"),
        (["good.wav", "cut.wav"], "row 1: .*cut.wav is truncated"),
        (["good.wav", "stereo.wav"], "has 2 channels"),
        (["good.wav", "good.npy"], "does not record its sample rate"),
        (["nan.npy"], "holds NaN"),
    ],
)
def test_faults_name_the_row_and_the_file(tmp_path, names, message):
    Image.fromarray(GREY).save(tmp_path / "good.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "good.png").read_bytes()[:45])
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([GREY] * 5))
    soundfile.write(tmp_path / "good.wav", np.zeros(9), 100)
    soundfile.write(tmp_path / "stereo.wav", np.zeros((9, 2)), 100)
    (tmp_path / "cut.wav").write_bytes((tmp_path / "good.wav").read_bytes()[:-6])
    (tmp_path / "text.wav").write_text("no sound")
    np.save(tmp_path / "good.npy", np.zeros(9))
    np.save(tmp_path / "nan.npy", np.array([0, np.nan]))
    with pytest.raises(InputError, match=message):
        read(tmp_path, *names)


def test_copies_are_known_by_their_content_however_large(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_WHOLE_FILE_BYTES", 0)
    for name, content in {"a": "same", "b": "same", "c": "other"}.items():
        (tmp_path / name).write_text(content)
    a, b, c = Images([tmp_path / name for name in "abc"], None).identities
    assert a == b != c
