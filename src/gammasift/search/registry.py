"""The methods by name. The baselines' settings are the best of `benchmarks/tune.py`."""

from collections.abc import Callable
from functools import partial

from gammasift.core.errors import SettingError
from gammasift.models.model import Model, shipped_model
from gammasift.search.baselines import GainTrackedNmf, KSigma, Mcew, Nmf
from gammasift.search.classifier import Classifier
from gammasift.search.false_alarms import FalseAlarmCurve, model_curve, shipped_curve
from gammasift.search.hybrid import Hybrid
from gammasift.search.method import Method, Setup
from gammasift.search.passby import PassBy

DEFAULT_METHOD = "hybrid"
LEARNED: dict[str, Callable[[Setup, Model], Method]] = {
    DEFAULT_METHOD: Hybrid,
    **dict.fromkeys(("mlp", "cnn", "vit"), Classifier),
}
METHODS: dict[str, Callable[[Setup], Method]] = {
    "passby": PassBy,
    "nmf": partial(Nmf, window_s=4.0, components=12),
    "nmf-tracked": partial(GainTrackedNmf, window_s=2.0, components=6),
    "mcew": partial(Mcew, window_s=8.0, ridge=0.0),
    "ksigma": partial(KSigma, window_s=4.0, memory=20),
}


def new_method(name: str, setup: Setup, model: Model | None = None) -> Method:
    """A learned method takes its shipped model unless given another."""
    if name in LEARNED:
        return LEARNED[name](setup, model or shipped_model(name))
    if name not in METHODS:
        names = ", ".join([*LEARNED, *METHODS])
        raise SettingError(f"no method is called {name!r}; choose from {names}")
    return METHODS[name](setup)


def curve_of(
    name: str, library: str, model: Model | None = None, trained: bool = False
) -> FalseAlarmCurve:
    """`trained` is for a baseline that has learned from source-free data."""
    if name in LEARNED:
        return model_curve((model or shipped_model(name)).card, library.lower())
    return shipped_curve(f"{name}/{library.lower()}{'/trained' * trained}")
