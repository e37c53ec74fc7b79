"""`gammasift identify`."""

from pathlib import Path
from typing import Annotated

import typer

from gammasift.cli import reading
from gammasift.cli.common import (
    INPUT_FAILED,
    PICTURES,
    AsJson,
    Background,
    CalibrationText,
    DetectorName,
    Plot,
    Printer,
    exit_on_error,
    numbered,
    output_format,
)


def identify(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Spectra or event files.")],
    background: Background = None,
    calibration: CalibrationText = None,
    detector: DetectorName = None,
    plot: Plot = None,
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
        image_format = output_format(plot, "--plot", PICTURES)
        options = ReadOptions(time_column, energy_column, time_unit, energy_unit, digitiser_channel)
        identifier = Identifier(background, calibration, detector, options)
        printer = Printer(identification_record if as_json else identification_text)
        inputs = [Path(name) for name in (*files, background, calibration) if name]
        outcomes = (one for file in files for one in identifier.identify_file(file))
        for number, result in enumerate(printer.printed(outcomes), 1):
            if plot:
                from gammasift.report.spectrum import draw_identification

                path = numbered(plot, number)
                with replacing(path, inputs) as scratch:
                    draw_identification(result, scratch, image_format)
                typer.echo(f"Saved the plot as {path}", err=True)
        if printer.failed:
            raise typer.Exit(INPUT_FAILED)
