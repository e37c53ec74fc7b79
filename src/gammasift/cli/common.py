"""Options and error handling that the commands share."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Generic, Protocol, TypeVar

import typer

from gammasift.core.errors import InputError, SettingError

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
CalibrationText = Annotated[
    str | None,
    typer.Option(
        "--calibration",
        metavar="auto|A,B[,C...]|FILE",
        help="The energy scale: found from the lines, keV = A + B ch + C ch^2, or a saved one.",
    ),
]
DetectorName = Annotated[
    str | None,
    typer.Option(
        "--detector", metavar="NAME", help="Such as nai-3x3 or csi-1cm3. [default: inferred]"
    ),
]
Background = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Without the source. [default: one in the same file]"),
]
Plot = Annotated[
    Path | None, typer.Option(metavar="OUT.png", help="Draw the fit, as PNG, SVG or PDF.")
]
Counted = Annotated[
    str | None, typer.Option(metavar="DATE", help="When the count began. [default: as in the file]")
]
Far = Annotated[
    bool, typer.Option("--far", help="State that sources were too far off for photons to sum.")
]
PICTURES = ("png", "svg", "pdf")
INPUT_FAILED, MISUSE = 1, 2


class _Noted(Protocol):
    @property
    def file(self) -> str: ...
    @property
    def notes(self) -> tuple[str, ...]: ...


Result = TypeVar("Result", bound=_Noted)


class Printer(Generic[Result]):
    """Results go to standard output, as text or as JSON; notes and failures, to standard error."""

    def __init__(self, show: Callable[[Result], str | dict[str, Any]]) -> None:
        self._show, self.failed = show, False

    def printed(self, outcomes: Iterable[Result | InputError]) -> Iterator[Result]:
        for outcome in outcomes:
            if isinstance(outcome, InputError):
                complain(outcome)
                self.failed = True
                continue
            for note in outcome.notes:
                complain(f"{outcome.file}: {note}")
            shown = self._show(outcome)
            typer.echo(shown if isinstance(shown, str) else json.dumps(shown))
            yield outcome


def output_format(path: Path | None, option: str, formats: tuple[str, ...]) -> str:
    suffix = path.suffix.lower().lstrip(".") if path else ""
    if path and suffix not in formats:
        *most, last = (f"OUT.{one}" for one in formats)
        raise SettingError(f"{option} takes the name of a file: {', '.join(most)} or {last}")
    return suffix


def refuse_existing(path: Path | None, overwrite: bool) -> None:
    if path and path.exists() and not overwrite:
        raise SettingError(f"{path} exists; choose another name or add --overwrite")


def numbered(path: Path, number: int) -> Path:
    return path if number == 1 else path.with_stem(f"{path.stem}-{number}")


def pairs(texts: list[str] | None, usage: str) -> list[tuple[str, str]]:
    """From NAME=VALUE."""
    parts = [text.partition("=") for text in texts or ()]
    if not all(equals for _, equals, _ in parts):
        raise SettingError(usage)
    return [(name, value) for name, _, value in parts]


def refuse_given(context: typer.Context, names: Iterable[str], where: str) -> None:
    for name in names:
        if getattr(context.get_parameter_source(name), "name", None) == "COMMANDLINE":
            raise SettingError(f"--{name.replace('_', '-')} does not apply {where}")


def complain(message: object) -> None:
    from gammasift.report.text import printable

    typer.echo(f"gammasift: {printable(str(message))}", err=True)


@contextmanager
def exit_on_error() -> Iterator[None]:
    try:
        yield
    except (InputError, SettingError) as error:
        complain(error)
        raise typer.Exit(MISUSE if isinstance(error, SettingError) else INPUT_FAILED) from error
