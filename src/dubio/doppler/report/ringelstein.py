"""The 14 items that the international consensus asks a study of microemboli to report (Ringelstein et al. 1998)."""

from collections.abc import Callable, Iterable

from dubio.base.errors import listing
from dubio.doppler.batch import Batch
from dubio.doppler.events import SURROUNDING_S
from dubio.doppler.frames import WALL_HZ, Framing
from dubio.report import Grid


def ringelstein_items(batch: Batch) -> Grid:
    """Each item as far as it is known, with the column of the recording table that would fill in the rest."""
    recordings = batch.analysed

    def given(column: str, unit: str = "", form: Callable[[str], str] = str) -> str:
        bare = column.removesuffix(f"_{unit.lower()}")
        if column not in recordings and bare in recordings:
            column, unit = bare, ""
        cells = recordings.reindex(columns=[column])[column].astype(object).fillna("").astype(str)
        if not any(cells):
            return f"Not given. Add the column {column} to the recording table."
        missing = int((cells == "").sum())
        return f"{_distinct(map(form, cells[cells != '']))} {unit}".strip() + f"; not given for {missing}" * bool(
            missing
        )

    framings = [Framing(int(rate)) for rate in recordings["sample_rate_hz"].unique()]
    filtered = int((recordings["wall_filtered"] == "true").sum())
    wall = f" A {WALL_HZ:g} Hz filter was added in {filtered} of {len(recordings)}, against hum." * bool(filtered)
    items = {
        "Ultrasound device": given("device"),
        "Transducer type and size": given("transducer"),
        "Insonated artery": given("artery"),
        "Insonation depth": given("depth_mm", "mm"),
        "Intensity algorithm": "Peak broadband power over 4 ms, blood included, over the mean power of the blood "
        f"in the surrounding {SURROUNDING_S:g} s",
        "Scale settings": given("scale"),
        "Detection threshold": f"{batch.threshold_db:g} dB, and a matched-filter test against speckle",
        "Axial length of the sample volume": given("sample_volume_mm", "mm"),
        "FFT size": f"{_distinct(each.size for each in framings)} points",
        "FFT length": f"{_distinct(f'{2000 * each.hop_s:.0f}' for each in framings)} ms",
        "FFT overlap": "50%, under a sine window; intensity and duration are measured on the signal itself",
        "Transmitted frequency": given("probe_mhz", "MHz", lambda cell: f"{float(cell):g}"),
        "High-pass filter": given("high_pass_hz", "Hz") + wall,
        "Recording time": f"{recordings['duration_minutes'].sum():,.1f} minutes, of which "
        f"{recordings['usable_minutes'].sum():,.1f} had usable signal",
    }
    return Grid(
        ["Item", "Value"],
        [[f"{number}. {name}", value] for number, (name, value) in enumerate(items.items(), start=1)],
        caption="The items that Ringelstein et al. (Stroke, 1998) ask every study of microemboli to report.",
        text_columns=2,
    )


def _distinct(values: Iterable[object]) -> str:
    return listing(dict.fromkeys(values))
