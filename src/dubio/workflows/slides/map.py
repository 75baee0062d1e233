"""`dubio slide map`: from slides to heat maps, regions, grades and rectified outlines."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from dubio.base.errors import InputError, listing
from dubio.labels import Columns
from dubio.report import Page, counted, percent
from dubio.results import Job, Output, Workspace, produce
from dubio.slides.cohort import PROBLEMS, Problems
from dubio.slides.labelling import naming_for
from dubio.slides.maps import LEAST_LESION_SHARE
from dubio.slides.sections import Mapped, map_sections, problems_section
from dubio.slides.table import Entry, SlideSource, SlideTable, read_slide_table
from dubio.workflows.slides.mapper import Mapper, rectified_file
from dubio.workflows.slides.model import SlideModel
from dubio.workflows.slides.tile_tables import TILES, join_tile_tables

_PRODUCTS = (
    *(TILES, "slides.csv", "rectified.csv", PROBLEMS, "report.html"),
    *("heatmaps", "regions", "outlined", "rectified", "comparisons"),
)


def map_slides(
    run: str | os.PathLike[str],
    slides: SlideSource,
    output: str | os.PathLike[str],
    *,
    rename: Mapping[str, str] | None = None,
    least_share: float = LEAST_LESION_SHARE,
    slide_mpp: float | None = None,
    columns: Columns | None = None,
    device: str = "auto",
    precision: str = "auto",
    jobs: int = 1,
    cluster: str | None = None,
    pseudonyms: bool = False,
    overwrite: bool = False,
) -> Output:
    """Predict every tile of each slide, grade it, and rectify its outlines if it has any.

    Parameters
    ----------
    run, slides
        A run of `train_slides`; and a slide table, or slide files.
    rename
        What outlines' names mean, beyond those that the run knows.
    least_share
        The share of a slide's tissue that lesions must cover for it to be graded as other than background.
    slide_mpp
        The resolution of slides for which the table gives none.
    precision
        The encoder's: "float32", "bfloat16", "auto" for the faster of those, or "int8" on a CPU.
    jobs, cluster
        How many processes share the slides, or the address of a Dask scheduler.
    """
    if not 0 <= least_share <= 1:
        raise InputError(f"--least-share must be from 0 to 1, not {least_share}.")
    table = read_slide_table(slides, columns, slide_mpp)
    model = SlideModel.load(run, device)
    outlining = model.outlining(rename)
    naming = naming_for(table, outlining.background, outlining.rename, model.run.classes)

    def make(work: Workspace) -> list[str]:
        problems = Problems()
        mapper = Mapper(model.at(precision, table.entries), table, naming, least_share, work)
        mapped = problems.each(mapper.map_once, table.entries, "Mapping", jobs, cluster)
        join_tile_tables(work, list(mapped))
        _write_slide_tables(work, table, mapped, model.run.classes)
        problems.write(work)
        summary = [*_sentences(list(mapped.values())), *problems.sentences(work.names)]
        sections = [
            *map_sections(list(mapped.values()), model.run.classes, work.scratch, work.names),
            problems_section(problems, work.names),
        ]
        simulated = model.run.simulated
        Page("Slide maps", summary, sections, simulated=simulated).write(work.staged / "report.html")
        return summary

    depends_on = (model.files, table.fingerprint, outlining, least_share, precision)
    job = Job("slide map", depends_on, _PRODUCTS, [*model.files, *table.files])
    return produce(output, job, make, overwrite=overwrite, pseudonyms=pseudonyms)


def _write_slide_tables(
    work: Workspace, table: SlideTable, mapped: Mapping[Entry, Mapped], classes: Sequence[str]
) -> None:
    """`slides.csv` with the results, and `rectified.csv`, a slide table that has the new outlines."""
    slides = table.table.take(np.array([entry.row for entry in mapped])).carried(work.folder)
    results = pd.DataFrame(
        {
            "grade": each.grade,
            "tissue_mm2": sum(each.areas_mm2),
            **{f"area_{name}_mm2": area for name, area in zip(classes, each.areas_mm2, strict=True)},
            "outlined_mm2": each.outlined_mm2,
            "rectified_mm2": each.rectified_mm2,
            "in_sample": each.in_sample,
            "name": entry.name,
            "stem": entry.stem,
            "mpp": each.mpp,
        }
        for entry, each in mapped.items()
    ).dropna(axis=1, how="all")
    others = slides.drop(columns=["slide", *results.columns], errors="ignore")
    work.write_table("slides.csv", pd.concat([slides["slide"], results, others], axis=1))
    if any(entry.outlines for entry in mapped):
        outlines = [rectified_file(entry) if entry.outlines else "" for entry in mapped]
        work.write_table("rectified.csv", slides.assign(outlines=outlines, **results[["mpp", "in_sample"]]))


def _sentences(slides: Sequence[Mapped]) -> list[str]:
    grades = [f"{count:,} {grade}" for grade, count in Counter(slide.grade for slide in slides).most_common()]
    sentences = [f"Mapped {counted(len(slides), 'slide')}: {listing(grades)}."]
    if outlined := sum(slide.outlined_mm2 or 0 for slide in slides):
        kept = sum(slide.rectified_mm2 or 0 for slide in slides) / outlined
        sentences.append(f"The rectified outlines keep {percent(kept, 0)} of the outlined tissue.")
    if seen := sum(slide.in_sample for slide in slides):
        sentences.append(
            f"The model was trained on {seen:,} of these slides, which are marked in-sample: "
            "their maps show what it made of their outlines, not how it does on new slides."
        )
    return sentences
