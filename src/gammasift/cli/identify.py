"""The commands that look at one spectrum: identify and calibrate."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from gammasift.cli import reading
from gammasift.cli.common import (
    INPUT_FAILED,
    AsJson,
    CalibrationText,
    DetectorName,
    Printer,
    exit_on_error,
)
from gammasift.core.errors import SettingError

_PICTURES = ("png", "svg", "pdf")


def identify(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Spectra or event files.")],
    background: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Without the source. [default: one in the same file]"),
    ] = None,
    calibration: CalibrationText = None,
    detector: DetectorName = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="OUT.png", help="Draw the fit, as PNG, SVG or PDF.")
    ] = None,
    time_column: reading.TimeColumn = None,
    energy_column: reading.EnergyColumn = None,
    time_unit: reading.TimeUnit = None,
    energy_unit: reading.EnergyUnit = None,
    digitiser_channel: reading.DigitiserChannel = None,
    as_json: AsJson = False,
) -> None:
    """Name the nuclides in a spectrum."""
    from gammasift.io.atomic import replacing
    from gammasift.io.options import ReadOptions
    from gammasift.pipelines.identifying import Identifier
    from gammasift.report.identification import identification_record, identification_text

    with exit_on_error():
        image_format = plot.suffix.lower().lstrip(".") if plot else ""
        if plot and image_format not in _PICTURES:
            raise SettingError("--plot takes the name of a picture: OUT.png, OUT.svg or OUT.pdf")
        options = ReadOptions(time_column, energy_column, time_unit, energy_unit, digitiser_channel)
        identifier = Identifier(background, calibration, detector, options)
        printer = Printer(identification_record if as_json else identification_text)
        inputs = [Path(name) for name in (*files, background, calibration) if name]
        outcomes = (one for file in files for one in identifier.identify_file(file))
        for number, result in enumerate(printer.printed(outcomes), 1):
            if plot:
                from gammasift.report.spectrum import draw_identification

                path = plot if number == 1 else plot.with_stem(f"{plot.stem}-{number}")
                with replacing(path, inputs) as scratch:
                    draw_identification(result, scratch, image_format)
                typer.echo(f"Saved the plot as {path}", err=True)
        if printer.failed:
            raise typer.Exit(INPUT_FAILED)


def calibrate(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Spectra taken at one gain.")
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
            "--output", "-o", metavar="OUT.json", help="Save the result, for --calibration."
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace OUT.json if it exists.")
    ] = False,
    detector: DetectorName = None,
    time_column: reading.TimeColumn = None,
    energy_column: reading.EnergyColumn = None,
    time_unit: reading.TimeUnit = None,
    energy_unit: reading.EnergyUnit = None,
    digitiser_channel: reading.DigitiserChannel = None,
    as_json: AsJson = False,
) -> None:
    """Fit a detector's energy scale and resolution to known sources."""
    from gammasift.io.atomic import replacing
    from gammasift.io.calibration_file import calibration_record, write_calibration
    from gammasift.io.options import ReadOptions
    from gammasift.pipelines.calibrating import fit_calibration
    from gammasift.report.identification import calibration_text

    with exit_on_error(), ExitStack() as outputs:
        if output and output.exists() and not overwrite:
            raise SettingError(f"{output} exists; choose another name or add --overwrite")
        scratch = outputs.enter_context(replacing(output, map(Path, files))) if output else None
        options = ReadOptions(time_column, energy_column, time_unit, energy_unit, digitiser_channel)
        fitted = fit_calibration(files, source or (), detector=detector, reading=options)
        if scratch:
            write_calibration(scratch, fitted)
    typer.echo(json.dumps(calibration_record(fitted)) if as_json else calibration_text(fitted))
    if output:
        typer.echo(f"Saved. Use it with --calibration {output}", err=True)
