"""The file that `gammasift calibrate` saves."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gammasift.core.channels import Calibration
from gammasift.core.detector import Detector
from gammasift.core.errors import InputError
from gammasift.core.identification import Fitted

_FORMAT, _VERSION = "gammasift calibration", 1
_MOST_BYTES = 1 << 20


def calibration_record(fitted: Fitted) -> dict[str, object]:
    return {
        "format": _FORMAT,
        "format_version": _VERSION,
        "coefficients": list(fitted.calibration.coefficients),
        "detector": asdict(fitted.detector),
        "sources": list(fitted.sources),
        "lines": [asdict(line) for line in fitted.lines],
    }


def write_record(path: Path, record: dict[str, object]) -> None:
    path.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


def read_calibration(path: Path) -> tuple[Calibration, Detector]:
    with stored_record(path, _FORMAT, _VERSION, "a calibration") as record:
        coefficients = tuple(map(float, record["coefficients"]))
        own = record["detector"]
        detector = Detector(
            str(own["crystal"]), float(own["fwhm_662_percent"]), float(own["fwhm_power"])
        )
    return Calibration(f"saved in {path.name}", coefficients), detector


@contextmanager
def stored_record(path: Path, file_format: str, version: int, what: str) -> Iterator[Any]:
    """A file's JSON. A field that the block finds missing or wrong is the file's fault."""
    try:
        with path.open("rb") as file:
            record = json.loads(file.read(_MOST_BYTES))
        if record["format"] != file_format:
            raise ValueError(f"its format is {record['format']!r}")
        if record["format_version"] > version:
            raise InputError("saved by a later gammasift; upgrade to read it")
        yield record
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"can't be read ({error.strerror or error})") from error
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:100]
        raise InputError(f"not {what} saved by gammasift calibrate: {cause}") from error
