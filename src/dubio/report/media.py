"""Pictures and sounds as data URIs, so that a page needs no other file."""

import base64
import io

import numpy as np
from PIL import Image

from dubio.base.arrays import Array
from dubio.inputs.samples import Preview
from dubio.report.palette import INK, MUTED

_TRACE_WIDTH = 600
_TRACE_HEIGHT = 200
_MOST_CHANNELS = 4


def data_uri(content: bytes, media_type: str) -> str:
    """A file's content as a URI.

    Examples
    --------
    >>> data_uri(b"RIFF", "audio/wav")
    'data:audio/wav;base64,UklGRg=='
    """
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def image_uri(pixels: Array, longest_side: int = 1200) -> str:
    """Grey or RGB bytes as a JPEG, shrunk if need be to `longest_side` pixels."""
    image = Image.fromarray(pixels)
    image.thumbnail((longest_side, longest_side))
    image.save(buffer := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    return data_uri(buffer.getvalue(), "image/jpeg")


def preview_uri(preview: Preview) -> str:
    """A sample's picture, at the size of a gallery's card."""
    if preview.kind == "image":
        return image_uri(preview.data, longest_side=320)
    return data_uri(_trace_svg(preview).encode(), "image/svg+xml")


def _trace_svg(preview: Preview) -> str:
    channels = preview.data[:_MOST_CHANNELS].astype(float)
    length = channels.shape[1]
    # Each column of the picture keeps its lowest and highest value, so that no spike is thinned away.
    starts = np.unique(np.linspace(0, length, _TRACE_WIDTH, endpoint=False).astype(int))
    across = np.repeat(starts / max(length - 1, 1) * _TRACE_WIDTH, 2)
    lane = (_TRACE_HEIGHT - 24) / len(channels)
    lines = []
    for index, channel in enumerate(channels):
        extremes = np.stack([np.minimum.reduceat(channel, starts), np.maximum.reduceat(channel, starts)], axis=1)
        down = 4 + lane * (index + 0.95 * (channel.max() - extremes.ravel()) / (np.ptp(channel) or 1))
        points = " ".join(f"{x:.0f},{y:.0f}" for x, y in zip(across, down, strict=True))
        lines.append(f'<polyline points="{points}" fill="none" stroke="{INK}" stroke-linejoin="round"/>')
    extent = f"{length / preview.sample_rate:.3g} s" if preview.sample_rate else f"{length:,} points"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_TRACE_WIDTH} {_TRACE_HEIGHT}">{"".join(lines)}'
        f'<text x="{_TRACE_WIDTH - 8}" y="{_TRACE_HEIGHT - 4}" text-anchor="end" font-family="sans-serif" '
        f'font-size="19" fill="{MUTED}">{extent}</text></svg>'
    )
