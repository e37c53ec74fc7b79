"""The command line. Each command imports what it needs when it runs, so that help is instant."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from gammasift.cli.calibrate import calibrate
from gammasift.cli.common import AsJson, exit_on_error
from gammasift.cli.count import count
from gammasift.cli.identify import identify
from gammasift.cli.info import info
from gammasift.cli.search import search
from gammasift.cli.simulate import simulate
from gammasift.cli.train import train, tune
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


for _command in (info, search, identify, count, calibrate, train, tune, simulate):
    app.command()(_command)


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
