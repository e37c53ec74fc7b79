"""`gammasift search`."""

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


def search(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Surveys or event files.")],
    false_alarms_per_hour: Annotated[float, typer.Option(help="From 0.001 to 8.")] = 0.125,
    method: Annotated[
        str | None,
        typer.Option(
            help="hybrid; passby, its first stage; the paper's mlp, cnn or vit; or nmf, "
            "nmf-tracked, mcew, ksigma. [default: hybrid]"
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="DIR", help="A model that train or tune wrote.")
    ] = None,
    library: Annotated[
        str | None,
        typer.Option(
            help="all, or radai for RADAI's 24 labels. [default: all; radai with --radai-csv]"
        ),
    ] = None,
    calibration: CalibrationText = None,
    detector: DetectorName = None,
    background: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Source-free data, for --calibration auto or for a baseline to learn from.",
        ),
    ] = None,
    radai_csv: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Also write a RADAI submission.")
    ] = None,
    time_column: reading.TimeColumn = None,
    energy_column: reading.EnergyColumn = None,
    time_unit: reading.TimeUnit = None,
    energy_unit: reading.EnergyUnit = None,
    digitiser_channel: reading.DigitiserChannel = None,
    as_json: AsJson = False,
) -> None:
    """Turn a moving detector's data into named alarms."""
    from gammasift.io.atomic import replacing
    from gammasift.io.options import ReadOptions
    from gammasift.io.submission import write_submission
    from gammasift.models.card import CARD_FILE
    from gammasift.pipelines.searching import Searcher, SearchSettings
    from gammasift.report.records import search_record
    from gammasift.report.text import search_text

    with exit_on_error(), ExitStack() as outputs:
        library = library or ("radai" if radai_csv else "all")
        settings = SearchSettings(
            false_alarms_per_hour, method, library, detector, background, calibration, model
        )
        options = ReadOptions(time_column, energy_column, time_unit, energy_unit, digitiser_channel)
        if radai_csv and len(files) > 1:
            raise SettingError("a RADAI submission holds the runs of one file; give only one")
        inputs = [Path(name) for name in (*files, background, calibration) if name]
        inputs += [*Path(model).glob("*.onnx"), Path(model, CARD_FILE)] if model else []
        scratch = outputs.enter_context(replacing(radai_csv, inputs)) if radai_csv else None
        searcher = Searcher(settings, options)
        printer = Printer(search_record if as_json else search_text)
        outcomes = (one for file in files for one in searcher.search_file(file))
        results = [one for one in printer.printed(outcomes) if scratch]
        if scratch and results:
            write_submission(scratch, results)
            outputs.close()
        if printer.failed:
            raise typer.Exit(INPUT_FAILED)
