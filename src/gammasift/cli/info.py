"""`gammasift info`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from gammasift.cli.common import INPUT_FAILED, AsJson, complain, exit_on_error
from gammasift.cli.reading import DigitiserChannel, EnergyColumn, EnergyUnit, TimeColumn, TimeUnit
from gammasift.core.errors import InputError


def info(
    files: Annotated[list[str], typer.Argument(metavar="FILE...")],
    time_column: TimeColumn = None,
    energy_column: EnergyColumn = None,
    time_unit: TimeUnit = None,
    energy_unit: EnergyUnit = None,
    digitiser_channel: DigitiserChannel = None,
    as_json: AsJson = False,
) -> None:
    """Show what was understood of each file."""
    from gammasift.io.options import ReadOptions
    from gammasift.pipelines.batches import outcomes
    from gammasift.pipelines.describing import describe
    from gammasift.report.contents import contents_record, contents_text

    with exit_on_error():
        options = ReadOptions(time_column, energy_column, time_unit, energy_unit, digitiser_channel)
    failed = False
    for outcome in (one for file in files for one in outcomes(file, describe, options)):
        if isinstance(outcome, InputError):
            complain(outcome)
            failed = True
        elif as_json:
            typer.echo(json.dumps(contents_record(outcome, asdict(options))))
        else:
            typer.echo(contents_text(outcome))
    if failed:
        raise typer.Exit(INPUT_FAILED)
