"""A slide table as a study's material, and each method's maps beside the outlines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from dubio.base.arrays import FloatArray, IntArray
from dubio.base.errors import InputError
from dubio.base.progress import track
from dubio.base.seeds import generator
from dubio.report import Block, Chart, Row, image_uri
from dubio.report.palette import INK
from dubio.workflows.common import is_simulated
from dubio.workflows.slides import Cutting, Outlining, SlideTraining
from dubio.workflows.slides.cohort import Cohort
from dubio.workflows.study.design import Study
from dubio.workflows.study.material import Material

# isort: split
# These need the slides extra, which the imports above have checked for.
from dubio.results import Names
from dubio.slides import Tiles
from dubio.slides.cohort import Problems
from dubio.slides.labelling import Annotated, annotate, classes_of, naming_for, tile_labels
from dubio.slides.maps import SlideMap
from dubio.slides.pictures import Canvas, slide_colours
from dubio.slides.sampling import balanced_sample
from dubio.slides.table import read_slide_table
from dubio.slides.tiles import Part

_PICTURE_PIXELS = 480


@dataclass(frozen=True, eq=False)
class _Slide:
    """A slide with the outlines to train on and those to score against, and every tile's label by each.

    The labels are zeros outside two samples of tiles: one shared among the classes, and one that is typical.
    """

    given: Annotated
    exact: Annotated | None
    labels: FloatArray
    truth: FloatArray

    def rows(self, whole: bool) -> IntArray:
        return np.flatnonzero(self.labels.any(axis=1) | self.truth.any(axis=1) | whole)


def read_slides(study: Study, path: Path, jobs: int) -> Material:
    """Tiles of every slide, the same for all seeds, and all the tiles of the slides that get maps."""
    data, chosen, problems = study.source, study.slides, Problems()
    options = SlideTraining(
        Cutting(chosen.tile, chosen.mpp, chosen.preset, chosen.tissue_only),
        Outlining(chosen.background, chosen.rename, chosen.partly),
        chosen.tiles_per_slide,
        neighbourhood=chosen.neighbourhood,
    )
    cohort = Cohort.read(read_slide_table(path, data.columns), options, data.columns.order, problems, jobs)
    exact, files = (cohort.slides, []) if data.truth is None else _exact(cohort, data.truth, study)
    slides = [_sampled(cohort, *pair) for pair in track(list(zip(cohort.slides, exact, strict=True)), "Labelling")]

    unmapped = _material(cohort, slides, [])
    assert isinstance(unmapped.samples, Tiles)
    tested = np.unique(unmapped.samples.slide_of[unmapped.split(study, study.seed_list[0]).scored])
    # Slides with lesions come first, and none is picked for how a method does on it.
    shown = sorted(generator(0, "maps").permutation(tested), key=lambda at: not slides[at].truth[:, 1:].any())
    material = _material(cohort, slides, sorted(shown[: chosen.maps]))
    return replace(
        material, files=[*cohort.table.files, *files], notes=cohort.notes, skipped=[*problems.reasons.values()]
    )


def _exact(cohort: Cohort, path: Path, study: Study) -> tuple[Sequence[Annotated | None], list[Path]]:
    """Each slide with the outlines that a second table gives it, if it is there; and that table's files."""
    table = read_slide_table(path, study.source.columns)
    entries = {entry.path.resolve(): entry for entry in table.entries}
    matches = [entries.get(slide.entry.path.resolve()) for slide in cohort.slides]
    grids = {entry: slide.grid for entry, slide in zip(matches, cohort.slides, strict=True) if entry}
    if not grids:
        raise InputError(f"{path} names none of the slides in {cohort.table.table.source}.")
    outlining = cohort.options.outlining
    naming = naming_for(table, outlining.background, outlining.rename, cohort.classes)
    exact = {slide.entry: slide for slide in annotate(table, grids, naming, partly=outlining.partly)}
    if len(classes_of([*cohort.slides, *exact.values()], outlining.background)) > len(cohort.classes):
        raise InputError(f"The outlines in {path} name a class that those in {cohort.table.table.source} lack.")
    return [exact[entry] if entry else None for entry in matches], table.files


def _sampled(cohort: Cohort, given: Annotated, exact: Annotated | None) -> _Slide:
    def sample(shares: FloatArray, strata: IntArray) -> FloatArray:
        random = generator(0, "tiles", given.entry.name)
        rows = balanced_sample(np.where(shares.any(axis=1), strata, -1), cohort.options.tiles_per_slide, random)
        return np.asarray(shares * np.isin(np.arange(len(shares)), rows)[:, None])

    shares = given.shares(cohort.classes)
    truth = shares if exact is given else shares * 0 if exact is None else exact.shares(cohort.classes)
    return _Slide(given, exact, sample(shares, shares.argmax(axis=1)), sample(truth, np.zeros(len(truth), int)))


def _material(cohort: Cohort, slides: Sequence[_Slide], shown: Sequence[int]) -> Material:
    chosen = [(slide, slide.rows(whole=at in shown)) for at, slide in enumerate(slides)]
    tiles = Tiles([Part(slide.given.grid, rows, slide.given.depths(rows)) for slide, rows in chosen], cohort.tiling)
    return Material(
        tiles,
        tile_labels(cohort.table, [(slide.given, rows, slide.labels[rows]) for slide, rows in chosen], cohort.classes),
        np.concatenate([slide.truth[rows] for slide, rows in chosen]),
        name=Path(cohort.table.table.source).name,
        simulated=is_simulated(cohort.table.table),
        positive=cohort.classes[1:],
        mapped=np.flatnonzero(np.isin(tiles.slide_of, shown)),
        draw_maps=partial(_pictures, [slides[at] for at in shown], cohort.classes),
    )


def _pictures(
    slides: Sequence[_Slide], classes: tuple[str, ...], maps: Mapping[str, FloatArray], names: Names
) -> list[Block]:
    """For each slide, its outlines and then each method's map."""
    blocks: list[Block] = []
    start = 0
    for slide in slides:
        grid, given, exact = (
            slide.given.grid,
            slide.given.outlines.regions,
            (slide.exact or slide.given).outlines.regions,
        )
        colours, overview = slide_colours(list(dict.fromkeys([*classes, *given, *exact]))), Canvas.of(grid)
        outlines = {"Outlines scored against": exact} | ({} if exact is given else {"Outlines as given": given})
        shown = names.show("slide", slide.given.entry.name)
        pictures = [
            Chart(image_uri(overview.outlined(regions, colours).pixels, _PICTURE_PIXELS), title, shown)
            for title, regions in outlines.items()
        ]
        for name, probabilities in maps.items():
            heat = overview.heat(SlideMap(grid, classes, probabilities[start : start + len(grid)]))
            pixels = heat.outlined(exact, dict.fromkeys(exact, INK)).pixels
            legend = {name: colours[name] for name in classes[1:]}
            pictures.append(Chart(image_uri(pixels, _PICTURE_PIXELS), name, legend=legend))
        blocks.append(Row(pictures, columns=3))
        start += len(grid)
    return blocks
