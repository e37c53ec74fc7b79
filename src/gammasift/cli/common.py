"""Options and error handling that the commands share."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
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
