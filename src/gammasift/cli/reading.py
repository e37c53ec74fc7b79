"""The options that settle what a file leaves open, for every command that reads one."""

from typing import Annotated

import typer

TimeColumn = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="A table's time column: its name, or its number from 1."),
]
EnergyColumn = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="A table's energy column: its name, or its number from 1."),
]
TimeUnit = Annotated[
    str | None,
    typer.Option(metavar="UNIT", help="Of that column: s, ms, us, ns, ps, or a tick such as 10ns."),
]
EnergyUnit = Annotated[
    str | None, typer.Option(metavar="UNIT", help="Of that column: keV, MeV, eV or channel.")
]
DigitiserChannel = Annotated[
    str | None,
    typer.Option(metavar="N", help="Which input of a digitiser to read: N, BOARD:N or all."),
]
