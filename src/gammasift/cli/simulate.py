"""`gammasift simulate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from gammasift.cli.common import exit_on_error, refuse_existing, refuse_given

_FOR_DRIVES = ("runs", "detector", "sources_per_hour", "gain_drift_percent")
_FOR_WELL = ("cs134_bq", "cs137_bq", "soil_share", "release_s", "radon_bq", "thoron_bq", "silicon")


def simulate(
    context: typer.Context,
    output: Annotated[Path, typer.Argument(metavar="OUT.h5", help="Drives go in RADAI's layout.")],
    runs: int = 1,
    duration_s: Annotated[int, typer.Option(help="Of each run; a drive is 10 to 7200.")] = 3600,
    seed: int = 0,
    detector: Annotated[str, typer.Option(help="Such as nai-3x3 or csi-1cm3.")] = "nai-2x4x16",
    sources_per_hour: float = 9.0,
    gain_drift_percent: float = 1.0,
    training: Annotated[
        bool,
        typer.Option(
            "--training", help="RADAI's easier conditions, or the well's training decays."
        ),
    ] = False,
    well: Annotated[
        bool, typer.Option("--well", help="No drive: a sample in a germanium well, over soil.")
    ] = False,
    cs134_bq: Annotated[float, typer.Option(help="In the well.")] = 0.0,
    cs137_bq: Annotated[float, typer.Option(help="In the well.")] = 0.0,
    soil_share: Annotated[
        float, typer.Option(help="Of the soil's rays, what a shield lets in.")
    ] = 1.0,
    release_s: Annotated[float, typer.Option(help="When the caesium arrives.")] = 0.0,
    radon_bq: Annotated[float, typer.Option(help="Radon's daughters on a fresh air filter.")] = 0.0,
    thoron_bq: Annotated[float, typer.Option(help="The same for thoron's.")] = 0.0,
    silicon: Annotated[
        bool, typer.Option("--silicon", help="Add a second detector, for betas and alphas.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace OUT.h5 if it exists.")
    ] = False,
) -> None:
    """Simulate drives through a town, or a sample in a well detector, with the truth."""
    from dataclasses import replace

    from gammasift.pipelines.simulating import drives, write_drives, write_simulated_count
    from gammasift.simulate.drive import TRAINING, Conditions
    from gammasift.simulate.well import WellConditions

    with exit_on_error():
        refuse_existing(output, overwrite)
        if well:
            refuse_given(context, _FOR_DRIVES, "with --well")
            given = {name: context.params[name] for name in _FOR_WELL}
            sample = WellConditions(duration_s, **given, half="training" if training else "test")
            events = write_simulated_count(output, sample, seed)
            typer.echo(f"Wrote {events:,} simulated events of {duration_s} s to {output}")
            return
        refuse_given(context, _FOR_WELL, "without --well")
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
