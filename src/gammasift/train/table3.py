"""The waterfall paper's Table 3: what it searched, and the best values that it found."""

from collections.abc import Mapping
from dataclasses import dataclass

from gammasift.core.errors import SettingError
from gammasift.models.card import Settings

_LEAST_PATCHES = 4


@dataclass(frozen=True)
class Span:
    low: float
    high: float
    log: bool = False


Space = dict[str, tuple[float, ...] | Span]

_SHARED: Space = {
    "row_s": (0.5, 1.0, 2.0, 4.0),
    "rows": (3, 4, 5, 6, 10, 12, 15, 20),
    "bins": (32, 64, 128, 256),
    "learning_rate": Span(1e-5, 5e-5, log=True),
    "batch_size": (16, 32, 64, 128, 256),
    "weight_decay": Span(1e-7, 5e-5, log=True),
    "focal_alpha": Span(0.1, 0.5),
    "focal_gamma": Span(1.0, 3.0),
}
SPACES: dict[str, Space] = {
    "mlp": {
        **_SHARED,
        "layers": (1, 2, 3, 4, 5),
        "width": (128, 256, 512, 1024, 2048),
        "dropout": Span(0.0, 0.5),
    },
    "cnn": {
        **_SHARED,
        "layers": (1, 2, 3, 4),
        "filters": (16, 32),
        "kernel": (5, 7),
        "dense_layers": (1, 2, 3),
        "width": (512, 1024),
        "dropout": Span(0.02, 0.15),
    },
    "vit": {
        **_SHARED,
        "patch": (16, 32, 64, 128, 256),
        "width": (64, 128, 256, 384, 512),
        "layers": (1, 2, 3, 4, 5, 6),
        "heads": (1, 2, 4, 8, 16),
        "feedforward": (2, 3, 4),
        "dropout": Span(0.0, 0.5),
    },
}
_BEST = {
    "mlp": (1.0, 5, 64, 1.22e-5, 128, 1.05e-7, 0.44, 1.29, 3, 2048, 0.137),
    "cnn": (0.5, 10, 128, 3.78e-5, 32, 3.21e-6, 0.111, 1.25, 3, 32, 7, 1, 1024, 0.148),
    "vit": (2.0, 3, 256, 4.29e-5, 16, 8.44e-7, 0.489, 1.17, 32, 64, 6, 16, 2, 0.047),
}
PRESETS: dict[str, Settings] = {
    method: dict(zip(SPACES[method], values, strict=True)) for method, values in _BEST.items()
}


def is_allowed(settings: Settings) -> bool:
    """The transformer needs four patches. Every width listed divides by every number of heads."""
    return "patch" not in settings or bool(settings["bins"] >= _LEAST_PATCHES * settings["patch"])


def preset_with(method: str, changes: Mapping[str, str | float]) -> Settings:
    """Choices must be the table's. Its spans, which only bound a search, may be left."""
    settings, space = dict(PRESETS[method]), SPACES[method]
    for name, text in changes.items():
        if name not in space:
            raise SettingError(f"{method} has no setting {name!r}; it has {', '.join(space)}")
        settings[name] = _checked(name, text, space[name])
    if not is_allowed(settings):
        raise SettingError(f"bins must be at least {_LEAST_PATCHES} times patch")
    return settings


def _checked(name: str, text: str | float, allowed: tuple[float, ...] | Span) -> float:
    try:
        value = float(text)
    except ValueError:
        raise SettingError(f"{name} is {text!r}, which is not a number") from None
    if isinstance(allowed, Span):
        top = 10 if name == "focal_gamma" else 1
        if not 0 <= value < top:
            raise SettingError(f"{name} must be from 0 to below {top}")
        return value
    if value not in allowed:
        raise SettingError(f"{name} must be one of {', '.join(f'{one:g}' for one in allowed)}")
    return allowed[allowed.index(value)]
