"""What a user can tell a reader that the file itself leaves open."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Each field has the command-line option of the same name."""

    time_column: str | None = None
    energy_column: str | None = None
    time_unit: str | None = None
    energy_unit: str | None = None
    digitiser_channel: str | None = None
