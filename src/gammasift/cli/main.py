"""The command line. Each command imports what it needs when it runs, so that help is instant."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from gammasift.cli.common import AsJson, exit_on_error
from gammasift.cli.identify import calibrate, identify
from gammasift.cli.info import info
from gammasift.cli.search import search
from gammasift.cli.train import train, tune
from gammasift.core.errors import SettingError
from gammasift.core.version import __version__

app = typer.Typer(
    help="Find and name radioactive sources in gamma detector data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"gammasift {__version__}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    # NumPy's idle threads would spin from the moment that it loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


for _command in (info, search, identify, calibrate, train, tune):
    app.command()(_command)


@app.command()
def simulate(
    output: Annotated[Path, typer.Argument(metavar="OUT.h5", help="Written in RADAI's layout.")],
    runs: int = 1,
    duration_s: Annotated[int, typer.Option(help="Of each run, from 10 to 7200.")] = 3600,
    seed: int = 0,
    detector: Annotated[str, typer.Option(help="Such as nai-3x3 or csi-1cm3.")] = "nai-2x4x16",
    sources_per_hour: float = 9.0,
    gain_drift_percent: float = 1.0,
    training: Annotated[
        bool, typer.Option("--training", help="RADAI's easier training conditions.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace OUT.h5 if it exists.")
    ] = False,
) -> None:
    """Simulate drives through a town, with the truth."""
    from dataclasses import replace

    from gammasift.pipelines.simulating import drives, write_drives
    from gammasift.simulate.drive import TRAINING, Conditions

    with exit_on_error():
        if output.exists() and not overwrite:
            raise SettingError(f"{output} exists; choose another name or add --overwrite")
        conditions = replace(
            TRAINING if training else Conditions(),
            duration_s=duration_s,
            sources_per_hour=sources_per_hour,
            gain_drift=gain_drift_percent / 100,
        )
        simulated = drives(runs, seed, detector, conditions)
        with typer.progressbar(simulated, runs, file=sys.stderr, label="Simulating") as shown:
            write_drives(output, shown, detector)
    typer.echo(f"Wrote {runs} simulated run{'s' * (runs != 1)} of {duration_s} s to {output}")


@app.command()
def score(
    submission: Annotated[str, typer.Argument(metavar="SUBMISSION.csv")],
    truth: Annotated[str, typer.Argument(metavar="TRUTH.h5", help="The file that was searched.")],
    as_json: AsJson = False,
) -> None:
    """Score a submission by RADAI's rules."""
    from gammasift.evaluate.summary import summary
    from gammasift.pipelines.scoring import score_submission
    from gammasift.report.scores import score_text

    with exit_on_error():
        rates = summary(score_submission(submission, truth))
    record = {"file": submission, "truth": truth, "version": __version__, **rates}
    typer.echo(json.dumps(record) if as_json else score_text(rates))


@app.command()
def demo(
    picture: Annotated[Path, typer.Option(help="Where the PNG goes.")] = Path("gammasift-demo.png"),
) -> None:
    """Simulate a ten-minute drive, search it, and draw it."""
    from gammasift.pipelines.demo import run_demo
    from gammasift.report.text import beside_truth

    with exit_on_error():
        result, truth = run_demo(picture)
    typer.echo(f"A simulated drive of {result.duration_s:.0f} s, searched with no options:")
    typer.echo(beside_truth(result.alarms, truth))
    typer.echo(f"Saved the waterfall as {picture}")
