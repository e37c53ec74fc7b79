"""`gammasift train` and `gammasift tune`."""

import logging
import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from gammasift.cli.common import exit_on_error, pairs

Files = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[FILE...]", help="With truth, laid out as simulate writes it. [default: simulate]"
    ),
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The model's folder.", show_default=False)]
Runs = Annotated[int | None, typer.Option(help="To simulate. [default: 300; 6000 for hybrid]")]
Duration = Annotated[int, typer.Option(help="Of each simulated run.")]
Crystal = Annotated[str, typer.Option(metavar="NAME", help="The simulated detector.")]
Share = Annotated[float, typer.Option(help="Of background windows drawn each epoch.")]
Epochs = Annotated[int, typer.Option(help="Stop here, if no plateau comes first.")]
Minutes = Annotated[float, typer.Option(help="The same, in minutes.", show_default=False)]
Cache = Annotated[Path, typer.Option(metavar="DIR", help="For binned runs and checkpoints.")]
Workers = Annotated[
    int | None, typer.Option(help="Processes that prepare runs. [default: the cores, up to 8]")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a model that is in DIR.")]
_CACHE = Path("gammasift-cache")


def train(
    context: typer.Context,
    method: Annotated[
        str, typer.Option(help="hybrid, mlp, cnn or vit; for count, context or energy.")
    ],
    out: Out,
    files: Files = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change one of the paper's settings."),
    ] = None,
    runs: Runs = None,
    duration_s: Duration = 3600,
    detector: Crystal = "nai-2x4x16",
    seed: int = 0,
    background_share: Share = 0.1,
    max_epochs: Epochs = 500,
    max_minutes: Minutes = math.inf,
    cache: Cache = _CACHE,
    workers: Workers = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a model for search or count. Run it again to resume."""
    from gammasift.report.models import card_text
    from gammasift.train.jobs import train_model

    with exit_on_error(), _progress_shown():
        settings = dict(pairs(changes, "--set takes NAME=VALUE, such as --set rows=6"))
        card = train_model(files or (), settings=settings, **_keywords(context))
    typer.echo(card_text(card, str(out), str(cache)))


def tune(
    context: typer.Context,
    method: Annotated[str, typer.Option(help="mlp, cnn or vit.")],
    out: Out,
    files: Files = None,
    trials: Annotated[int, typer.Option(help="In all, over every worker and sitting.")] = 300,
    false_alarms_per_hour: Annotated[float, typer.Option(help="Where TIDR is maximised.")] = 0.125,
    storage: Annotated[
        str | None,
        typer.Option(metavar="URL", help="A SQLAlchemy address. [default: SQLite, DIR/study.db]"),
    ] = None,
    runs: Runs = None,
    duration_s: Duration = 3600,
    detector: Crystal = "nai-2x4x16",
    seed: int = 0,
    background_share: Share = 0.1,
    max_epochs: Epochs = 500,
    max_minutes: Minutes = math.inf,
    cache: Cache = _CACHE,
    workers: Workers = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the best settings for one of the paper's networks. Run it again to resume."""
    from gammasift.report.models import card_text
    from gammasift.train.jobs import tune_model

    with exit_on_error(), _progress_shown():
        card = tune_model(files or (), **_keywords(context))
    typer.echo(card_text(card, str(out), str(cache)))


def _keywords(context: typer.Context) -> dict[str, Any]:
    """The options are named as the API's keywords are."""
    given = {name: one for name, one in context.params.items() if name not in ("files", "changes")}
    if given["workers"] is None:
        given["workers"] = min(os.cpu_count() or 1, 8)  # each holds about 1 GB
    return given


@contextmanager
def _progress_shown() -> Iterator[None]:
    log, handler = logging.getLogger("gammasift.train"), logging.StreamHandler(sys.stderr)
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
