"""`gammasift count`."""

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
    Counted,
    Far,
    Plot,
    Printer,
    complain,
    exit_on_error,
    numbered,
    output_format,
    pairs,
)


def count(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Germanium spectra or event files.")
    ],
    nuclide: Annotated[
        list[str],
        typer.Option(
            metavar="NAME",
            help="Such as Cs-137; repeat for more. A+B is a 1:1 mixture.",
            show_default=False,
        ),
    ],
    background: Background = None,
    efficiency: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="From calibrate --activity; gives becquerels."),
    ] = None,
    amount: Annotated[
        str | None,
        typer.Option(metavar="0.5kg", help="The sample's mass or volume, for a concentration."),
    ] = None,
    reference_date: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Activities are for then. [default: the count's start]"),
    ] = None,
    counted: Counted = None,
    far: Far = False,
    summing: Annotated[
        list[str] | None,
        typer.Option(metavar="KEV=FACTOR", help="What undoes summing in a line; repeat for more."),
    ] = None,
    false_positive_risk: float = 0.05,
    miss_risk: Annotated[float, typer.Option(help="At the detection limit.")] = 0.05,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="likelihood, summation, context or energy. [default: likelihood]"
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="DIR", help="A network saved by train.")
    ] = None,
    calibration: CalibrationText = None,
    fwhm_kev: Annotated[
        float | None,
        typer.Option(help="At 662 keV. Vouches for the scale of a count with no peaks."),
    ] = None,
    plot: Plot = None,
    scores: Annotated[
        Path | None,
        typer.Option(metavar="OUT.csv", help="Save each event's score, as CSV or Parquet."),
    ] = None,
    time_column: reading.TimeColumn = None,
    energy_column: reading.EnergyColumn = None,
    time_unit: reading.TimeUnit = None,
    energy_unit: reading.EnergyUnit = None,
    digitiser_channel: reading.DigitiserChannel = None,
    as_json: AsJson = False,
) -> None:
    """Say whether a nuclide is in a sample, how much, and what could have been detected."""
    from gammasift.io.atomic import replacing
    from gammasift.io.options import ReadOptions
    from gammasift.io.score_file import SCORE_FORMATS, write_scores
    from gammasift.pipelines.count_options import CountOptions, parsed_number
    from gammasift.pipelines.counting import Counter
    from gammasift.report.counts import count_record, count_text

    with exit_on_error():
        image_format = output_format(plot, "--plot", PICTURES)
        table_format = output_format(scores, "--scores", SCORE_FORMATS)
        factors = {
            parsed_number(kev, "--summing"): parsed_number(factor, "--summing")
            for kev, factor in pairs(summing, "--summing takes KEV=FACTOR, such as 604.7=1.18")
        }
        options = CountOptions(
            *(background, efficiency, method, model, calibration, fwhm_kev, far, factors, amount),
            *(reference_date, counted, false_positive_risk, miss_risk),
        )
        read = ReadOptions(time_column, energy_column, time_unit, energy_unit, digitiser_channel)
        counter, printer = (
            Counter(nuclide, options, read),
            Printer(count_record if as_json else count_text),
        )
        inputs = [Path(name) for name in (*files, background, efficiency, calibration) if name]
        outcomes = (one for file in files for one in counter.count_file(file))
        for number, result in enumerate(printer.printed(outcomes), 1):
            if plot and any(one.regions for one in result.results):
                from gammasift.report.count_plot import draw_count

                with replacing(numbered(plot, number), inputs) as scratch:
                    draw_count(result, scratch, image_format)
                typer.echo(f"Saved the plot as {numbered(plot, number)}", err=True)
            elif plot:
                complain(f"{result.file}: a network fits nothing, so there is no plot")
            if scores and result.scored_events:
                with replacing(numbered(scores, number), inputs) as scratch:
                    write_scores(scratch, table_format, result.scored_events())
                typer.echo(f"Saved the scores as {numbered(scores, number)}", err=True)
            elif scores:
                complain(f"{result.file}: a spectrum has no events, so there are no scores")
        if printer.failed:
            raise typer.Exit(INPUT_FAILED)
