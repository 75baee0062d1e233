"""Heat maps and outlines, drawn over a slide's overview."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import shapely
from PIL import Image, ImageColor, ImageDraw
from shapely import Geometry

from dubio.base.arrays import Array, FloatArray, IntArray
from dubio.base.files import atomic
from dubio.report.palette import INK, class_colours
from dubio.slides.grid import Grid
from dubio.slides.maps import SlideMap
from dubio.slides.polygons import polygons_of

HEALTHY_COLOUR = "#9aa5b1"
DOUBT_COLOUR = "#ffd400"

_LONGEST_SIDE = 1600
_OPACITY = 0.7


def slide_colours(classes: Sequence[str]) -> dict[str, str]:
    """A colour for each class. The first is the background, which is grey."""
    return class_colours(classes) | {classes[0]: HEALTHY_COLOUR}


@dataclass(frozen=True, eq=False)
class Canvas:
    """A picture of a slide's scanned part. Each way of drawing on it returns a new one."""

    grid: Grid
    pixels: Array

    @classmethod
    def of(cls, grid: Grid) -> Self:
        """The plain overview."""
        return cls(grid, grid.slide.overview(_LONGEST_SIDE))

    def heat(self, slide_map: SlideMap) -> Self:
        """Each tile in the colour of its likeliest lesion, as strongly as any lesion is probable."""
        palette = np.array([ImageColor.getrgb(colour) for colour in slide_colours(slide_map.classes).values()])
        return self._tinted(palette[1 + slide_map.probabilities[:, 1:].argmax(axis=1)], slide_map.lesion)

    def doubts(self, doubts: FloatArray) -> Self:
        """Each tile in one colour, as strongly as it is doubted."""
        return self._tinted(np.tile(ImageColor.getrgb(DOUBT_COLOUR), (len(doubts), 1)), doubts)

    def outlined(self, regions: Mapping[str, Geometry], colours: Mapping[str, str]) -> Self:
        """The edges of regions, holes included."""
        image = Image.fromarray(self.pixels)
        draw = ImageDraw.Draw(image)
        left, top, right, _ = self.grid.slide.bounds
        stroke = max(2, round(max(image.size) / 130))
        for name, region in regions.items():
            for ring in shapely.get_rings(np.array(polygons_of(region), object)):
                points = ((shapely.get_coordinates(ring) - (left, top)) * image.width / (right - left)).ravel().tolist()
                draw.line(points, "white", stroke + 2, joint="curve")
                draw.line(points, colours[name], stroke, joint="curve")
        return type(self)(self.grid, np.asarray(image))

    def save(self, path: Path) -> None:
        """Write the picture, in the format that the path's suffix names."""
        with atomic(path) as partial:
            Image.fromarray(self.pixels).save(partial, quality=90, compress_level=3)

    def _tinted(self, colours: IntArray, strengths: FloatArray) -> Self:
        # Over grey, a colour on the map can only come from the model, never from the stain.
        grey = Image.fromarray(self.pixels).convert("L").point(lambda value: 70 + value * 185 // 255)
        tints = np.column_stack([colours, 255 * _OPACITY * strengths.clip(0, 1)]).astype(np.uint8)
        overlay = np.vstack([tints, np.zeros(4, np.uint8)])[self._tile_of_pixel()]
        image = Image.alpha_composite(grey.convert("RGBA"), Image.fromarray(overlay))
        return type(self)(self.grid, np.asarray(image.convert("RGB")))

    def _tile_of_pixel(self) -> IntArray:
        left, top, right, bottom = self.grid.slide.bounds
        height, width = self.pixels.shape[:2]
        columns, rows = (
            ((start + (np.arange(count) + 0.5) * (end - start) / count) // self.grid.side).astype(np.int32)
            for start, end, count in ((left, right, width), (top, bottom, height))
        )
        return self.grid.find(np.stack(np.meshgrid(columns, rows), axis=-1))


def side_by_side(path: Path, panels: Mapping[str, Canvas]) -> None:
    """Write pictures of one slide in a row, each under its title."""
    first = next(iter(panels.values()))
    height, width = first.pixels.shape[:2]
    gap = max(12, width // 20)
    sheet = Image.new("RGB", (len(panels) * (width + gap) + gap, height + 3 * gap), "white")
    for number, (title, panel) in enumerate(panels.items()):
        left = gap + number * (width + gap)
        ImageDraw.Draw(sheet).text((left, gap // 2), title, INK, font_size=gap)
        sheet.paste(Image.fromarray(panel.pixels), (left, 2 * gap))
    Canvas(first.grid, np.asarray(sheet)).save(path)
