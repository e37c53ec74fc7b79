"""A scorecard's rates, overall and by category, at the usual false-alarm limits."""

import math
from typing import Any

from gammasift.core.errors import SettingError
from gammasift.evaluate.scoring import Rates, Scorecard
from gammasift.physics.labels import CATEGORY, RADAI_LABELS
from gammasift.search.false_alarms import HIGHEST_RATE
from gammasift.stats.intervals import count_interval, proportion_interval

SWEEP_PER_HOUR = (4, 2, 1, 0.5, 0.25, 0.125)
CATEGORIES = tuple(dict.fromkeys(CATEGORY[label] for label in RADAI_LABELS))


def rates_record(rates: Rates) -> dict[str, Any]:
    hours = max(rates.background_hours, 1e-12)
    return {
        "encounters": rates.encounters,
        **dict(zip(("tdr", "tcr", "tidr"), rates.tdr_tcr_tidr, strict=True)),
        "tidr_interval": proportion_interval(rates.identified, rates.encounters),
        "false_alarms": rates.false_alarms,
        "false_alarms_per_hour": rates.false_alarms_per_hour,
        "false_alarms_per_hour_interval": [n / hours for n in count_interval(rates.false_alarms)],
    }


def measurable_rates(hours: float) -> list[float]:
    """Halving from the highest rate allowed, down to one false alarm in all the background."""
    if hours * HIGHEST_RATE <= 1:
        raise SettingError(
            f"the validation runs hold {60 * hours:.1f} minutes of background, and setting a "
            f"threshold needs over {60 / HIGHEST_RATE:g}; give more runs"
        )
    limits = [HIGHEST_RATE / 2**n for n in range(int(math.log2(HIGHEST_RATE * hours - 1e-9)) + 1)]
    return [*limits, 1 / hours]


def threshold_table(card: Scorecard) -> dict[str, list[float]]:
    """The lowest threshold for each rate. The last lets no false alarm through."""
    rates = measurable_rates(float(card.background_hours))
    scores = [max(card.threshold_for(rate), 0.0) for rate in (*rates[:-1], 0)]
    return {"scores": scores, "per_hour": rates}


def summary(card: Scorecard) -> dict[str, Any]:
    """A threshold of None means that every alarm submitted is kept."""

    def at(threshold: float) -> dict[str, Any]:
        return {
            "threshold": threshold if math.isfinite(threshold) else None,
            **rates_record(card.rates(threshold)),
            "categories": {name: rates_record(card.rates(threshold, name)) for name in CATEGORIES},
        }

    return {
        "background_hours": card.background_hours,
        "as_submitted": at(-math.inf),
        "sweep": [
            {"limit_per_hour": limit, **at(card.threshold_for(limit))} for limit in SWEEP_PER_HOUR
        ],
    }
