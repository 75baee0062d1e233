"""The Doppler detector's accuracy, speed and memory, and the signal models under label noise.

    python benchmarks/doppler.py FOLDER [--only accuracy|speed|memory|noise|models]

It simulates its own data, and keeps it in FOLDER for the next run.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import soundfile

from dubio.doppler.detector import find_events
from dubio.doppler.recording import open_recording
from dubio.doppler.simulation.monitoring import Monitoring
from dubio.doppler.survey import survey
from dubio.workflows.doppler.detection import Detection, detect_emboli
from dubio.workflows.doppler.simulation import simulate_doppler

NOISE_RATE = 0.4


def recordings(folder: Path, monitoring: Monitoring, count: int = 1) -> Path:
    """A folder of simulated recordings."""
    name = "-".join(map(str, [count, *vars(monitoring).values()]))
    return simulate_doppler(folder / name, monitoring, recordings=count, events=0, seed=1).folder


def accuracy(folder: Path) -> pd.DataFrame:
    """Twelve subjects, for ten minutes each."""
    rows = {}
    for intensity_db, threshold_db in (((13, 35), 9), ((6, 9), 3)):
        for layout in ("iq", "forward-reverse", "mono"):
            data = recordings(folder, Monitoring(layout=layout, intensity_db=intensity_db), count=12)
            output = detect_emboli(
                data / "recordings.csv",
                data / "found",
                Detection(threshold_db),
                truth=data / "truth.csv",
                overwrite=True,
            )
            table = pd.read_csv(output.folder / "thresholds.csv", index_col="threshold_db")
            rows[f"{intensity_db} dB, {layout}"] = table.loc[threshold_db]
    return pd.DataFrame(rows).T


def cpu_seconds(work: Callable[[], object]) -> float:
    """The CPU time of one call."""
    start = time.process_time()
    work()
    return time.process_time() - start


def speed(folder: Path) -> pd.DataFrame:
    """An hour, from the file to measured events, beside SciPy's spectrogram of samples that are already in memory."""
    from scipy.signal import spectrogram

    def detect(path: Path) -> None:
        with open_recording(path) as recording:
            find_events(recording, survey(recording))

    def baseline(path: Path, **options: object) -> float:
        # The whole hour's would not fit in memory. Its minutes all cost the same, so five are timed.
        channels, rate = soundfile.read(path, 60 * soundfile.info(path).samplerate, dtype="float32")
        minute = channels[:, 0] + 1j * channels[:, 1]
        options = {"window": "blackman", "nperseg": 128, "noverlap": 120, "return_onesided": False, **options}
        return 12 * sum(cpu_seconds(lambda: spectrogram(minute, rate, **options)) for _ in range(5))

    rows = {}
    for rate, layout in ((3000, "iq"), (5600, "iq"), (5600, "forward-reverse"), (16_000, "iq"), (48_000, "iq")):
        (path,) = recordings(folder, Monitoring(60, rate, layout)).glob("recordings/*.wav")
        ours, usual, lean = cpu_seconds(lambda: detect(path)), baseline(path), baseline(path, detrend=False)  # noqa: B023
        rows[f"{rate} Hz, {layout}"] = [ours, usual, ours / usual, lean, ours / lean]
    return pd.DataFrame(rows, ["dubio", "SciPy", "ratio", "SciPy, no detrending", "its ratio"]).T


def memory(folder: Path) -> pd.DataFrame:
    """The whole command, report included, with 360 events an hour."""
    script = (
        "import sys; from dubio.cli import app; app(sys.argv[1:], standalone_mode=False); "
        "print(next(line for line in open('/proc/self/status') if line.startswith('VmHWM')).split()[1])"
    )
    rows = {}
    for minutes in (20, 180):
        data = recordings(folder, Monitoring(minutes))
        arguments = ["doppler", "detect", data / "recordings.csv", "-o", data / "found", "--overwrite"]
        start = time.perf_counter()
        printed = subprocess.run([sys.executable, "-c", script, *arguments], check=True, capture_output=True).stdout
        rows[f"{minutes} minutes"] = [int(printed.split()[-1]) / 1024, time.perf_counter() - start]
    return pd.DataFrame(rows, ["peak MB", "seconds"]).T


def trained(folder: Path, seed: int, rate: float, **settings: object) -> dict[str, float]:
    """Test scores, against the simulated expert, of one fit on the paper-sized set of that seed."""
    from dubio import metrics
    from dubio.inputs import read_samples
    from dubio.labels import Noise, add_noise, read_labels
    from dubio.training.fitting import fit
    from dubio.training.settings import Settings

    sheet = read_labels(simulate_doppler(folder / f"events-{seed}", recordings=0, seed=seed).folder / "events.csv")
    samples, labels, test = read_samples(sheet), sheet.labels, sheet.labels.within("test")
    start = time.process_time()
    fitted = fit(samples, add_noise(labels, Noise(rate=rate), seed), Settings(seed=seed, **settings))
    predicted, expected = fitted.predictions.probabilities[test], labels.distributions[test]
    return {
        "mcc": metrics.mcc(predicted.argmax(axis=1), labels.given[test]),
        "hellinger": metrics.hellinger(predicted, expected).mean(),
        "seconds": time.process_time() - start,
    }


def noise(folder: Path) -> pd.DataFrame:
    """The default model, on five sets with five draws of the noise."""
    rows = [
        {"method": method, "noise": rate, **trained(folder, seed, rate, method=method)}
        for method in ("auto", "ce")
        for rate in (0, NOISE_RATE)
        for seed in range(5)
    ]
    return pd.DataFrame(rows).groupby(["method", "noise"]).agg(["mean", "std", "min", "max"])[["mcc", "hellinger"]]


def models(folder: Path) -> pd.DataFrame:
    """Each model that two cores can train, with the default method and no folds, on two sets."""
    rows = [
        {"model": model, "noise": rate, **trained(folder, seed, rate, model=model, folds=0)}
        for model in ("descriptors", "compact", "cnn2d-compact", "transformer-compact", "fusion-compact")
        for rate in (0, NOISE_RATE)
        for seed in range(2)
    ]
    return pd.DataFrame(rows).groupby(["model", "noise"], sort=False).mean()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, speed, memory, noise, models)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else parts:
        print(f"\n{name}\n{parts[name](arguments.folder).round(3).to_string()}", flush=True)
