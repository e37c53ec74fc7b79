"""`gammasift calibrate`: an energy scale, or with certified activities an efficiency."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from gammasift.cli import reading
from gammasift.cli.common import (
    AsJson,
    Background,
    CalibrationText,
    Counted,
    DetectorName,
    Far,
    exit_on_error,
    pairs,
    refuse_existing,
    refuse_given,
)
from gammasift.core.errors import SettingError

_FOR_EFFICIENCY = (
    "uncertainty_percent",
    "certified",
    "counted",
    "far",
    "background",
    "calibration",
)


def calibrate(
    context: typer.Context,
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Spectra taken at one gain, or of standards."),
    ],
    source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NUCLIDE", help="Each source in them. [default: found from the lines]"
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT.json",
            help="Save the result, for --calibration or --efficiency.",
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace OUT.json if it exists.")
    ] = False,
    detector: DetectorName = None,
    activity: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NUCLIDE=BQ", help="Each certified activity. Fits an efficiency, for count."
        ),
    ] = None,
    uncertainty_percent: Annotated[
        float | None, typer.Option(help="Of those activities, as one standard deviation.")
    ] = None,
    certified: Annotated[
        str | None, typer.Option(metavar="DATE", help="The date that they are for.")
    ] = None,
    counted: Counted = None,
    far: Far = False,
    background: Background = None,
    calibration: CalibrationText = None,
    time_column: reading.TimeColumn = None,
    energy_column: reading.EnergyColumn = None,
    time_unit: reading.TimeUnit = None,
    energy_unit: reading.EnergyUnit = None,
    digitiser_channel: reading.DigitiserChannel = None,
    as_json: AsJson = False,
) -> None:
    """Fit a detector's energy scale to known sources, or its efficiency to certified ones."""
    from gammasift.io.atomic import replacing
    from gammasift.io.calibration_file import calibration_record, write_record
    from gammasift.io.efficiency_file import efficiency_record
    from gammasift.io.options import ReadOptions
    from gammasift.pipelines.calibrating import fit_calibration
    from gammasift.pipelines.count_options import parsed_number
    from gammasift.pipelines.efficiencies import fit_efficiency
    from gammasift.report.counts import efficiency_text
    from gammasift.report.identification import calibration_text

    with exit_on_error(), ExitStack() as outputs:
        refuse_existing(output, overwrite)
        inputs = [Path(name) for name in (*files, background, calibration) if name]
        scratch = outputs.enter_context(replacing(output, inputs)) if output else None
        options = ReadOptions(time_column, energy_column, time_unit, energy_unit, digitiser_channel)
        if activity:
            refuse_given(context, ("source", "detector"), "with --activity")
            usage = "--activity takes NUCLIDE=BQ, once each, such as Cs-137=3700"
            if len(given := dict(pairs(activity, usage))) < len(activity):
                raise SettingError(usage)
            efficiency = fit_efficiency(
                files,
                {name: parsed_number(bq, "--activity") for name, bq in given.items()},
                uncertainty_percent=uncertainty_percent or 0.0,
                certified=certified,
                counted=counted,
                far=far,
                background=background,
                calibration=calibration,
                reading=options,
            )
            record, text = efficiency_record(efficiency), efficiency_text(efficiency)
        else:
            refuse_given(context, _FOR_EFFICIENCY, "without --activity")
            fitted = fit_calibration(files, source or (), detector=detector, reading=options)
            record, text = calibration_record(fitted), calibration_text(fitted)
        if scratch:
            write_record(scratch, record)
    typer.echo(json.dumps(record) if as_json else text)
    if output:
        option = "count --efficiency" if activity else "--calibration"
        typer.echo(f"Saved. Use it with {option} {output}", err=True)
