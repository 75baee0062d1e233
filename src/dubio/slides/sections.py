"""The parts of reports that are about slides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dubio.inputs.pixels import decode
from dubio.metrics import Estimate, Evaluation
from dubio.report import (
    Block,
    Chart,
    Facts,
    Fold,
    Grid,
    Matrix,
    Row,
    Section,
    Stat,
    Text,
    Tiles,
    counted,
    decimal,
    image_uri,
    percent,
    span,
)
from dubio.results import Names
from dubio.slides.cohort import Problems
from dubio.slides.pictures import DOUBT_COLOUR, slide_colours
from dubio.slides.scoring import TileScores

_MOST_PICTURED = 48
_UNFOLDED = 6
_PICTURE_PIXELS = 560


@dataclass(frozen=True)
class Mapped:
    """What mapping one slide found.

    Attributes
    ----------
    areas_mm2
        One for each class.
    outlined_mm2, rectified_mm2
        The tissue in its lesions' outlines, before and after rectifying; None if it has no outlines.
    in_sample
        Whether the model was trained on this slide.
    pictures
        The file names of its overview (with any outlines), of α if it has outlines, and of the prediction.
    """

    name: str
    mpp: float
    grade: str
    areas_mm2: Sequence[float]
    outlined_mm2: float | None
    rectified_mm2: float | None
    in_sample: bool
    pictures: Sequence[str]


def map_sections(slides: Sequence[Mapped], classes: Sequence[str], folder: Path, names: Names) -> list[Section]:
    """Each slide's grade and areas, and its pictures, which are in the folder."""
    slides = [replace(slide, name=names.show("slide", slide.name)) for slide in slides]
    outlined = any(slide.outlined_mm2 is not None for slide in slides)
    header = ["Slide", "Grade", *classes, *["Outlined", "Rectified"] * outlined]
    rows = [
        [
            _title(slide),
            slide.grade,
            *map(_area, slide.areas_mm2),
            *[_area(slide.outlined_mm2), _area(slide.rectified_mm2)] * outlined,
        ]
        for slide in slides
    ]
    caption = "Areas of tissue in mm². The grade is the class of lesion with the largest area."
    pictures = [_pictures(slide, classes, folder) for slide in slides[:_MOST_PICTURED]]
    folded = [Fold(f"{counted(len(pictures) - _UNFOLDED, 'more slide')}", pictures[_UNFOLDED:])]
    maps: list[Block] = [*pictures[:_UNFOLDED], *folded * (len(pictures) > _UNFOLDED)]
    if len(slides) > _MOST_PICTURED:
        maps.append(Text(f"The first {_MOST_PICTURED} slides are shown. The folder heatmaps has them all."))
    return [Section("Maps", maps), Section("Grades and areas", [Grid(header, rows, caption=caption, text_columns=2)])]


def overlap_section(scores: TileScores) -> Section:
    """The Dice coefficients."""
    named = {"Any lesion": scores.dice} | (dict(scores.dice_by_class) if len(scores.dice_by_class) > 1 else {})
    note = (
        "Dice is the overlap of the predicted tiles with the outlined tissue, from 0 to 1. "
        "A model that is tighter than rough outlines loses by it, and by every other score against them."
    )
    stats = [_stat(estimate, decimal, f"Dice, {name}") for name, estimate in named.items()]
    return Section("Overlap with the outlines", [Tiles(stats), Text(note)])


def grades_section(grades: Evaluation, classes: Sequence[str]) -> Section:
    """The scores of whole slides."""
    assert grades.merged is not None
    named = {
        "Slides graded as given": grades.scores.overall["accuracy"],
        "Slides with a lesion that were found": grades.merged.sensitivity,
        "Healthy slides that were cleared": grades.merged.specificity,
    }
    stats = [_stat(estimate, percent, name) for name, estimate in named.items() if np.isfinite(estimate.value)]
    return Section("Whole slides", [Tiles(stats), Matrix(grades.scores.confusion, classes, "Given", "Predicted")])


def problems_section(problems: Problems, names: Names) -> Section:
    """The slides that were skipped, if any were."""
    reasons = {names.show("slide", slide): names.reason(reason) for slide, reason in problems.reasons.items()}
    return Section("Skipped slides", [Facts(reasons)] if reasons else [])


def _pictures(slide: Mapped, classes: Sequence[str], folder: Path) -> Row:
    first, *doubts, last = (image_uri(decode(folder / name), _PICTURE_PIXELS) for name in slide.pictures)
    lesions = dict(list(slide_colours(classes).items())[1:])
    charts = [
        Chart(first, _title(slide), "The outlines as they were given." if doubts else ""),
        *(Chart(picture, "α", legend={"outline doubted": DOUBT_COLOUR}) for picture in doubts),
        Chart(last, f"Predicted: {slide.grade}", "With the rectified outlines." if doubts else "", lesions),
    ]
    return Row(charts, len(charts))


def _title(slide: Mapped) -> str:
    return f"{slide.name} (in-sample)" if slide.in_sample else slide.name


def _area(mm2: float | None) -> str:
    return decimal(np.nan if mm2 is None else mm2, 3)


def _stat(estimate: Estimate, form: Callable[[float], str], name: str) -> Stat:
    return Stat(form(estimate.value), span(estimate.low, estimate.high, form), name)
