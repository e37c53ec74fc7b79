"""What a score stands for: how often background alone reaches it."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.core.errors import InputError, SettingError
from gammasift.models.card import Card

CURVES = Path(__file__).with_name("false_alarms.json")
LOWEST_RATE, HIGHEST_RATE = 0.001, 8.0


@dataclass(frozen=True, eq=False)
class FalseAlarmCurve:
    """Measured points, by rising score."""

    scores: Floats
    per_hour: Floats
    keeps_trend: bool = True
    """Beyond the last point. Otherwise no lower rate is claimed, or can be asked for."""

    @property
    def lowest_rate(self) -> float:
        return LOWEST_RATE if self.keeps_trend else max(float(self.per_hour[-1]), LOWEST_RATE)

    def _extended(self) -> tuple[Floats, Floats]:
        squares, logs = self.scores**2, np.log(self.per_hour)
        if not self.keeps_trend:
            return squares, logs
        slope = (logs[-1] - logs[-4]) / (squares[-1] - squares[-4])
        return np.append(squares, squares[-1] + 1e4 / -slope), np.append(logs, logs[-1] - 1e4)

    def rate_at(self, score: float) -> float:
        return float(np.exp(np.interp(score**2, *self._extended())))

    def score_at(self, per_hour: float) -> float:
        if not self.lowest_rate <= per_hour <= HIGHEST_RATE:
            least = f"{1.005 * self.lowest_rate:.3g}" if self.lowest_rate > LOWEST_RATE else "0.001"
            why = ", as far as this model was measured" * (self.lowest_rate > LOWEST_RATE)
            raise SettingError(f"false alarms an hour must be {least} to {HIGHEST_RATE:g}{why}")
        squares, logs = self._extended()
        return float(np.sqrt(np.interp(-np.log(per_hour), -logs, squares)))


def model_curve(card: Card, library: str) -> FalseAlarmCurve:
    """A model with one set of labels has one curve, whatever the library."""
    table = card.thresholds.get(library) or card.thresholds.get("radai")
    if table is None:
        raise InputError("the model's card has no thresholds")
    return FalseAlarmCurve(np.array(table["scores"]), np.array(table["per_hour"]), False)


def shipped_curve(key: str) -> FalseAlarmCurve:
    table = json.loads(CURVES.read_bytes())
    return FalseAlarmCurve(np.array(table["scores"][key]), np.array(table["per_hour"]))
