"""The table of events, `hits.csv`."""

import numpy as np
import pandas as pd

from dubio.doppler.analysis import Analysis, Assignment
from dubio.doppler.layouts import LAYOUTS
from dubio.results import Predictions

# A model less sure than this leaves the event to a person.
SURE = 0.8

_ARTIFACT_NAMES = {"artifact", "artifacts", "artefact", "artefacts", "art", "a"}


def is_artifact(class_name: str) -> bool:
    """Whether a class, in a model or in a laboratory's marks, is that of artifacts."""
    return class_name.casefold().rstrip(".") in _ARTIFACT_NAMES


def hit_rows(assignment: Assignment, analysis: Analysis) -> pd.DataFrame:
    """A row for each of a recording's events that reaches the threshold, with an empty `label` to fill in."""
    events = analysis.above(assignment.threshold_db)

    def column(name: str, kind: type = float) -> pd.Series:
        return pd.Series([getattr(event, name) for event in events], dtype=kind)

    shift_hz, directional = column("frequency_hz"), LAYOUTS[analysis.layout].directional
    velocity_cm_s = shift_hz / assignment.entry.probe.hz_per_cm_s
    direction = np.where(column("one_way") < 0.7, "both", np.where(shift_hz >= 0, "forward", "reverse"))
    return pd.DataFrame(
        {
            "patient": assignment.entry.patient,
            "time_s": column("time_s").round(4),
            "duration_ms": column("duration_ms").round(1),
            "intensity_db": column("intensity_db").round(2),
            "frequency_hz": shift_hz.round(),
            "velocity_cm_s": velocity_cm_s.round(1),
            "direction": direction if directional else "unavailable",
            "sample_volume_length_mm": (velocity_cm_s.abs() * column("duration_ms") / 100).round(1),
            "clipped": column("clipped", bool),
            "kind": column("kind", object),
            "reason": column("objection", object),
            "path": [assignment.clip_path(event) for event in events],
            "label": "",
            "simulated": analysis.simulated,
            "probe_mhz": assignment.entry.probe.mhz,
            "angle": assignment.entry.probe.angle,
        }
    )


def with_predictions(hits: pd.DataFrame, predictions: Predictions) -> pd.DataFrame:
    """The hits with a model's `predicted` and `p_<class>`, and whether and why a person should `check` each."""
    frame = predictions.frame().drop(columns="item").set_axis(hits.index)
    artifact = np.array([is_artifact(name) for name in predictions.classes])
    # A model that knows no artifacts can only agree with the criteria on emboli.
    disputed = artifact.any() & (artifact[predictions.predicted] != (hits["kind"] == "artifact").to_numpy())
    unsure = predictions.decision.sureness(predictions.probabilities) < max(SURE, predictions.decision.refer_below)
    why = np.select([disputed, unsure], ["model and criteria disagree", "model unsure"], "")
    return pd.concat([hits, frame], axis=1).assign(check=disputed | unsure, check_reason=why)
