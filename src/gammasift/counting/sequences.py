"""The inputs of the event paper's networks, the same in training and in use."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gammasift.core.arrays import Floats, Ints, Numbers
from gammasift.core.checks import require
from gammasift.core.data import Events
from gammasift.core.errors import InputError
from gammasift.models.card import Card
from gammasift.models.model import Network

EVENT_METHODS = ("context", "energy")
_HIGHEST_KEV = 3000.0
_FREQUENCY_DECADES = 12


@dataclass(frozen=True)
class Encoder:
    length: int
    channels: int
    uses_time: bool
    columns: Mapping[str, tuple[float, float]]
    """Further per-event values, each with the range that is mapped to -1 to 1."""

    @classmethod
    def of(cls, card: Card) -> "Encoder":
        try:
            ranges = {
                name: (float(a), float(b)) for name, (a, b) in card.settings["columns"].items()
            }
            sizes = int(card.settings["length"]), int(card.settings["channels"])
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError("the model's card lacks its length, channels or columns") from error
        require(all(8 <= size <= 4096 for size in sizes), "the model's sizes are out of range")
        return cls(*sizes, card.method == "context", ranges)

    @property
    def feature_count(self) -> int:
        return 1 + self.uses_time + len(self.columns)

    def places(self, events: int) -> Ints:
        """Events as [sequence, place]. The last sequence reaches back; a lone short one repeats."""
        if events < self.length:
            return np.arange(self.length)[None] * events // self.length
        firsts = np.minimum(np.arange(0, events, self.length), events - self.length)
        return firsts[:, None] + np.arange(self.length)

    def features(self, events: Events, places: Ints) -> Floats:
        """As [sequence, place, feature], from -1 to 1."""
        missing = ", ".join(set(self.columns) - set(events.columns))
        require(not missing, f"the model needs a column that the events lack: {missing}")
        shares = [np.nan_to_num(events.energy_kev[places].astype(np.float64) / _HIGHEST_KEV, nan=1)]
        if self.uses_time:
            since_ns = events.time_ns[places] - events.time_ns[places[:, :1]]
            shares.append(since_ns / np.maximum(since_ns[:, -1:], 1))
        for name, (low, high) in self.columns.items():
            shares.append((events.columns[name][places] - low) / ((high - low) or 1))
        return np.asarray(2 * np.clip(np.stack(shares, axis=-1), 0, 1) - 1)

    def inputs(self, features: Floats) -> dict[str, Numbers]:
        decades, count = _FREQUENCY_DECADES, self.channels // (2 * self.feature_count)
        # The phase is reduced in doubles: in float32 the high frequencies would mean nothing.
        turns = features[..., None] * (np.logspace(-decades, decades, count) / (2 * np.pi))
        phase = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
        phase = phase.reshape(*features.shape[:2], -1)
        spare = np.zeros((*features.shape[:2], self.channels - 2 * phase.shape[-1]), np.float32)
        encoding = np.concatenate([np.sin(phase), np.cos(phase), spare], axis=-1)
        return {"features": features.astype(np.float32), "encoding": encoding}

    def logits(self, network: Network, features: Floats) -> Floats:
        # One sequence at a time, as its attention is a million numbers.
        return np.concatenate(
            [network((self.length,), **self.inputs(one[None])) for one in features]
        )
