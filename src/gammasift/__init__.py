"""Find and name radioactive sources in gamma detector data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gammasift.core.version import __version__

if TYPE_CHECKING:
    from gammasift.core.counting import CountResult, Efficiency
    from gammasift.core.data import Events, Recording, Waterfall
    from gammasift.core.errors import GammasiftError, InputError, SettingError
    from gammasift.core.identification import Identification
    from gammasift.core.results import Alarm, SearchResult
    from gammasift.pipelines.calibrating import fit_calibration
    from gammasift.pipelines.counting import count_runs
    from gammasift.pipelines.efficiencies import fit_efficiency
    from gammasift.pipelines.identifying import identify_runs
    from gammasift.pipelines.reading import read
    from gammasift.pipelines.scoring import score_submission
    from gammasift.pipelines.searching import search_runs
    from gammasift.pipelines.simulating import simulate_count, simulate_runs
    from gammasift.simulate.drive import Conditions
    from gammasift.simulate.well import WellConditions
    from gammasift.train.jobs import train_model, tune_model

__all__ = [
    "Alarm",
    "Conditions",
    "CountResult",
    "Efficiency",
    "Events",
    "GammasiftError",
    "Identification",
    "InputError",
    "Recording",
    "SearchResult",
    "SettingError",
    "Waterfall",
    "WellConditions",
    "__version__",
    "count_runs",
    "fit_calibration",
    "fit_efficiency",
    "identify_runs",
    "read",
    "score_submission",
    "search_runs",
    "simulate_count",
    "simulate_runs",
    "train_model",
    "tune_model",
]
_MODULES = (
    "core.errors",
    "core.data",
    "core.results",
    "pipelines.reading",
    "core.identification",
    "pipelines.identifying",
    "pipelines.calibrating",
    "core.counting",
    "pipelines.counting",
    "pipelines.efficiencies",
    "pipelines.searching",
    "pipelines.simulating",
    "pipelines.scoring",
    "train.jobs",
)


def __getattr__(name: str) -> Any:
    """Names load on first use, so that `gammasift --help` doesn't wait for NumPy."""
    if name in __all__:
        for module in _MODULES:
            names = vars(import_module(f"gammasift.{module}"))
            if name in names:
                return names[name]
    raise AttributeError(f"module 'gammasift' has no attribute {name!r}")
