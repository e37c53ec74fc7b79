"""What a trained model's `card.json` says about it."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from gammasift.core.checks import require
from gammasift.core.errors import InputError

FORMAT, FORMAT_VERSION = "gammasift model", 1
CARD_FILE, MODEL_FILE = "card.json", "model.onnx"
_MOST_BYTES = 1 << 20

Settings = dict[str, Any]


@dataclass(frozen=True)
class Card:
    method: str
    labels: list[str]
    """In the order of the network's outputs. Empty if the labels come from a library."""
    settings: Settings
    """The binning, the architecture and the optimiser."""
    training: dict[str, Any]
    """The command, the seed, the data and whether it was simulated, and what training cost."""
    thresholds: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    """For each library, rising `scores` and the false alarms `per_hour` measured above them."""
    results: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        parts = (self.settings, self.training, self.thresholds, self.results)
        require(
            isinstance(self.method, str)
            and isinstance(self.labels, list)
            and all(isinstance(label, str) for label in self.labels)
            and all(isinstance(part, dict) for part in parts),
            "a field has the wrong type",
        )
        for curve in self.thresholds.values():
            scores, per_hour = curve["scores"], curve["per_hour"]
            require(
                0 < len(scores) == len(per_hour)
                and all(map(math.isfinite, scores + per_hour))
                and min(scores) >= 0 < min(per_hour)
                and scores == sorted(scores)
                and per_hour == sorted(per_hour, reverse=True),
                "its thresholds must rise as their false-alarm rates fall",
            )

    def as_json(self) -> str:
        record = {"format": FORMAT, "format_version": FORMAT_VERSION, **asdict(self)}
        return json.dumps(record, indent=1, allow_nan=False) + "\n"


def read_card(folder: Path) -> Card:
    path = folder / CARD_FILE
    require(path.is_file(), f"not a model folder: it has no {CARD_FILE}")
    try:
        require(path.stat().st_size <= _MOST_BYTES, "it is over 1 MiB")
        record = json.loads(path.read_bytes())
        require(record.pop("format") == FORMAT, "it is not a model's card")
        version = record.pop("format_version")
        require(version == FORMAT_VERSION, f"format version {version!r} needs a newer gammasift")
        return Card(**record)
    except InputError as error:
        raise InputError(f"{CARD_FILE} can't be used: {error}") from error
    except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise InputError(f"{CARD_FILE} is damaged ({error!r})") from error
