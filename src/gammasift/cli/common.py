"""Options and error handling that the commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from gammasift.core.errors import InputError, SettingError

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
INPUT_FAILED, MISUSE = 1, 2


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
