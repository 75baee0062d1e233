import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from dubio import InputError
from dubio.inputs.pixels import decode

RGB = np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8)
GREY = RGB[..., 0]
CMYK = np.dstack([255 - RGB, GREY[::-1]])


def exif_with(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def tiff(pixels, **options):
    return lambda path, turn: tifffile.imwrite(path, pixels, extratags=[(274, "H", 1, turn)], **options)


def pillow(mode, kind, **options):
    return lambda path, turn: Image.fromarray(RGB).convert(mode).save(path, kind, exif=exif_with(turn), **options)


def deep_png(pixels, at):
    def write(path, turn):
        content, chunk = imagecodecs.png_encode(pixels * np.uint16(257)), b"eXIf" + exif_with(turn).tobytes()[6:]
        chunk = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        path.write_bytes(content[:at] + chunk + content[at:])

    return write


def planes(pixels):
    return np.moveaxis(pixels, 2, 0)


WRITERS = {
    **{f"{mode} {kind}": pillow(mode, kind) for mode in ("L", "RGB", "CMYK") for kind in ("JPEG", "TIFF")},
    **{f"{mode} {kind}": pillow(mode, kind) for mode in ("1", "P", "LA", "RGBA") for kind in ("PNG", "TIFF")},
    "WebP": pillow("RGB", "WEBP", lossless=True),
    "compressed CMYK TIFF": tiff(CMYK, photometric="separated", compression="lzw"),
    "JPEG in TIFF": tiff(RGB, compression="jpeg"),
    "16-bit TIFF": tiff(RGB * np.uint16(257)),
    "planar TIFF": tiff(planes(RGB), photometric="rgb"),
    "TIFF of one slice": tiff(GREY[None]),
    "float TIFF": tiff(GREY.astype(np.float32)),
    "zero-is-white TIFF": tiff(GREY, photometric="miniswhite"),
    "16-bit grey PNG": deep_png(GREY, 33),
    "16-bit PNG with Exif last": deep_png(RGB, -12),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_orientation_is_shown_as_pillow_would(tmp_path, name):
    WRITERS[name](tmp_path / "stored", 1)
    stored = decode(tmp_path / "stored")
    for orientation in range(10):  # 0 and 9 mean nothing, but cameras write them.
        places = Image.fromarray(np.arange(60, dtype=np.uint8).reshape(6, 10))
        places.info["exif"] = exif_with(orientation).tobytes()
        WRITERS[name](tmp_path / "turned", orientation)
        expected = stored.reshape(60, -1)[np.asarray(ImageOps.exif_transpose(places))]
        np.testing.assert_array_equal(decode(tmp_path / "turned"), expected, f"orientation {orientation}")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("dtype", "black", "white"),
    [("u1", 0, 255), ("u2", 0, 65535), ("u4", 0, 2**32 - 1), ("i2", -32768, 32767), ("f4", 0, 1), ("f8", 0, 1)],
)
def test_zero_is_white_at_every_depth(tmp_path, order, dtype, black, white):
    tifffile.imwrite(tmp_path / "a", np.array([[black, white]], dtype), photometric="miniswhite", byteorder=order)
    assert decode(tmp_path / "a").ravel().tolist() == [white, black]


@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite"])
@pytest.mark.parametrize(("bits", "white"), [(1, 255), (2, 255), (4, 255), (12, 4095)])
def test_packed_samples_reach_from_black_to_white(tmp_path, photometric, bits, white):
    packed = ((2**bits - 1) << (24 - 2 * bits)).to_bytes(3)[: -(-2 * bits // 8)]  # The least value, then the most.
    tifffile.imwrite(tmp_path / "a", np.zeros((1, 2), np.uint16), photometric=photometric, metadata=None)
    with tifffile.TiffFile(tmp_path / "a", mode="r+") as file:
        file.pages[0].tags["BitsPerSample"].overwrite(bits)
        file.pages[0].tags["StripByteCounts"].overwrite(len(packed))
        file.filehandle.seek(file.pages[0].dataoffsets[0])
        file.filehandle.write(packed)
    assert decode(tmp_path / "a")[0, :, 0].tolist() == ([0, white] if photometric == "minisblack" else [white, 0])


@pytest.mark.parametrize(("dtype", "scale"), [("u1", 1), ("u2", 257), ("f4", 1 / 255)])
@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize(
    ("photometric", "alpha", "stored", "shown"),
    [
        ("rgb", "assocalpha", [100, 0, 0, 128], [227, 127, 127]),
        ("rgb", "unassalpha", [100, 0, 0, 128], [177, 127, 127]),
        ("minisblack", "assocalpha", [100, 128], [227]),
        ("miniswhite", "assocalpha", [100, 128], [155]),
        ("miniswhite", "unassalpha", [200, 128], [155]),
    ],
)
def test_either_kind_of_alpha_is_laid_on_white(tmp_path, dtype, scale, planar, photometric, alpha, stored, shown):
    pixels = (np.full((5, 6, len(stored)), stored) * scale).astype(dtype)
    pixels = planes(pixels) if planar == "separate" else pixels
    tifffile.imwrite(tmp_path / "a", pixels, photometric=photometric, planarconfig=planar, extrasamples=[alpha])
    np.testing.assert_allclose(decode(tmp_path / "a") / scale, np.full((5, 6, len(shown)), shown), atol=0.5)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_inks_become_rgb(tmp_path, compression, planar, scale):
    inks = (planes(CMYK) if planar == "separate" else CMYK) * scale
    tifffile.imwrite(tmp_path / "a", inks, photometric="separated", planarconfig=planar, compression=compression)
    pixels = decode(tmp_path / "a")
    np.testing.assert_allclose(pixels / np.iinfo(pixels.dtype).max, RGB / 255 * (1 - CMYK[..., 3:] / 255), atol=0.002)


@pytest.mark.parametrize("stack", [np.stack([GREY] * 5), np.stack([GREY > 99] * 5)])
def test_a_stack_is_refused_whatever_its_colour_model(tmp_path, stack):
    tifffile.imwrite(tmp_path / "a", stack, photometric="miniswhite")
    with pytest.raises(InputError, match="5 planes"):
        decode(tmp_path / "a")
