"""Results as plain data, for JSON."""

from dataclasses import asdict
from typing import Any

from gammasift.core.results import Alarm, SearchResult
from gammasift.core.version import __version__


def figures(value: float, count: int = 3) -> float:
    return float(f"{value:.{count}g}")


def _alarm_record(alarm: Alarm) -> dict[str, Any]:
    return {
        "peak_s": round(alarm.peak_s, 3),
        "start_s": round(alarm.start_s, 3),
        "stop_s": round(alarm.stop_s, 3),
        "label": alarm.label,
        "category": alarm.category,
        "nuclides": list(alarm.nuclides),
        "alternatives": {one.label: list(one.alternatives) for one in alarm.findings},
        "probabilities": {
            one.label: {name: round(chance, 3) for name, chance in one.probability_by_label.items()}
            for one in alarm.findings
        },
        "score": round(alarm.score, 3),
        "false_alarms_per_hour": figures(alarm.false_alarms_per_hour, 2),
        "latitude_deg": alarm.latitude_deg,
        "longitude_deg": alarm.longitude_deg,
    }


def search_record(result: SearchResult) -> dict[str, Any]:
    return {
        "file": result.file,
        "run": result.run,
        "version": __version__,
        "method": result.method,
        "settings": result.settings,
        "duration_s": round(result.duration_s, 3),
        "alarms": [_alarm_record(alarm) for alarm in result.alarms],
        "throughout": [finding.label for finding in result.throughout],
        "gaps": [asdict(gap) for gap in result.gaps],
        "detection_limits": [
            {
                "label": limit.label,
                "peak_counts_per_s": figures(limit.peak_counts_per_s),
                "pass_fwhm_s": figures(limit.pass_fwhm_s, 2),
            }
            for limit in result.detection_limits
        ],
        "detector": asdict(result.detector),
        "background_counts_per_s": figures(result.background_counts_per_s, 4),
        "notes": list(result.notes),
    }
