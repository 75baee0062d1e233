"""What the report calls recordings, moments and classes, and their colours."""

import pandas as pd

from dubio.doppler.batch import Batch
from dubio.doppler.pictures import event_colours
from dubio.results import Names


def short_names(batch: Batch, names: Names) -> dict[str, str]:
    """What each recording is called."""
    return {path: names.show("recording", path) for path in batch.recordings["recording"]}


def clock(time_s: float) -> str:
    """A moment as a player shows it.

    Examples
    --------
    >>> clock(3725.31), clock(59.999)
    ('1:02:05.31', '0:01:00.00')
    """
    minutes, hundredths = divmod(round(100 * time_s), 6000)
    return f"{minutes // 60}:{minutes % 60:02}:{hundredths / 100:05.2f}"


def shown_class(hits: pd.DataFrame) -> pd.Series:
    """What each event is drawn as: the reviewers' class, or else the model's, or else the criteria's."""
    unreviewed = hits["predicted" if "predicted" in hits else "kind"]
    return hits["reviewed"].where(hits["reviewed"] != "", unreviewed) if "reviewed" in hits else unreviewed


def colours(batch: Batch) -> dict[str, str]:
    """A colour for each of `shown_class`."""
    return event_colours(list(dict.fromkeys([*(batch.classes or ("embolus", "artifact")), *batch.reviewed_classes])))
