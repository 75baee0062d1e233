"""The `dubio doppler` commands."""

from pathlib import Path
from typing import Annotated

import typer

from dubio.cli.cluster import Cluster
from dubio.cli.shared import Jobs, OutputFolder, Overwrite, Pseudonyms, Seed, announce, running

app = typer.Typer(help="Find emboli in transcranial Doppler recordings.", no_args_is_help=True, rich_markup_mode=None)

_LAYOUTS = "iq, qi, forward-reverse, reverse-forward or mono"


@app.command()
def detect(
    recordings: Annotated[
        list[Path],
        typer.Argument(metavar="RECORDINGS.csv|RECORDING...", help="A table, or WAV and FLAC files, or a folder."),
    ],
    output: OutputFolder,
    threshold: Annotated[float, typer.Option(metavar="DB", help="The least intensity over the blood.")] = 9,
    model: Annotated[Path | None, typer.Option(metavar="RUN", help="A run that classes each event.")] = None,
    truth: Annotated[Path | None, typer.Option(metavar="MARKS.csv", help="Your own marks, to score against.")] = None,
    layout: Annotated[str, typer.Option(metavar="NAME", help=f"What the channels hold: {_LAYOUTS}.")] = "auto",
    probe_mhz: Annotated[float | None, typer.Option(help="The probe's frequency; else 1.5 is assumed.")] = None,
    angle: Annotated[float | None, typer.Option(metavar="DEGREES", help="Between beam and vessel; else 0.")] = None,
    allow_truncated: Annotated[
        bool, typer.Option("--allow-truncated", help="Analyse a file that ends early as far as it goes.")
    ] = False,
    jobs: Jobs = 1,
    cluster: Cluster = None,
    pseudonyms: Pseudonyms = False,
    overwrite: Overwrite = False,
) -> None:
    """Find, measure and count the emboli in recordings."""
    from dubio.workflows.doppler.detection import Detection, detect_emboli

    with running():
        detection = Detection(threshold, layout, probe_mhz, angle, allow_truncated)
        result = detect_emboli(
            recordings,
            output,
            detection,
            model=model,
            truth=truth,
            jobs=jobs,
            cluster=cluster,
            pseudonyms=pseudonyms,
            overwrite=overwrite,
        )
    announce(result)


@app.command()
def simulate(
    output: OutputFolder,
    recordings: Annotated[int, typer.Option(help="How many long recordings to write.")] = 3,
    minutes: Annotated[float, typer.Option(help="The length of each.")] = 10,
    events_per_hour: Annotated[float, typer.Option(help="Emboli and artifacts in each.")] = 360,
    intensity: Annotated[
        tuple[float, float] | None, typer.Option(metavar="LOW HIGH", help="The range of their emboli's dB.")
    ] = None,
    layout: Annotated[str, typer.Option(metavar="NAME", help=f"How to store them: {_LAYOUTS}.")] = "iq",
    events: Annotated[int, typer.Option(help="How many scored clips to write.")] = 1541,
    sample_rate: Annotated[int, typer.Option(metavar="HZ", help="Of recordings and clips.")] = 5600,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Simulate recordings with their truth, and clips with an expert's scores."""
    from dubio.doppler.simulation.monitoring import Monitoring
    from dubio.workflows.doppler.simulation import simulate_doppler

    with running():
        monitoring = Monitoring(minutes, sample_rate, layout, events_per_hour, intensity)
        result = simulate_doppler(
            output, monitoring, recordings=recordings, events=events, seed=seed, overwrite=overwrite
        )
    announce(result)


@app.command("import")
def import_(
    folder: Annotated[Path, typer.Argument(help="It holds participants.csv and sub-N/ses-N/<run>/.")],
    output: OutputFolder,
    overwrite: Overwrite = False,
) -> None:
    """Make a label table from the folder layout of the paper's authors."""
    from dubio.workflows.doppler.importing import import_doppler

    with running():
        result = import_doppler(folder, output, overwrite=overwrite)
    announce(result)
