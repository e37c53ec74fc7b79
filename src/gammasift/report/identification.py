"""Identifications and calibrations, in words and as plain data."""

from dataclasses import asdict
from typing import Any

from gammasift.core.identification import Fitted, Identification, Line, Nuclide
from gammasift.core.version import __version__
from gammasift.report.records import figures
from gammasift.report.text import printable, table, treated_as

_MOST_LINES_SHOWN, _MOST_UNEXPLAINED_SHOWN = 4, 8


def _line_record(line: Line) -> dict[str, float]:
    return {
        "kev": round(line.kev, 1),
        "net_counts": round(line.net_counts),
        "significance": round(line.significance, 1),
    }


def identification_record(result: Identification) -> dict[str, Any]:
    scale = result.calibration
    return {
        "file": result.file,
        "run": result.run,
        "version": __version__,
        "method": "templates",
        "settings": dict(result.settings),
        "nuclides": [
            {
                "label": one.label,
                "category": one.category,
                "score": round(one.score, 2),
                "alternatives": list(one.alternatives),
                "lines": [_line_record(line) for line in one.lines],
            }
            for one in result.nuclides
        ],
        "unexplained_kev": [round(kev, 1) for kev in result.unexplained_kev],
        "natural_background": list(result.natural),
        "detection_limits": [
            {"label": one.label, "kev": one.kev, "net_counts": figures(one.net_counts, 2)}
            for one in result.detection_limits
        ],
        "live_s": result.live_s and round(result.live_s, 3),
        "detector": asdict(result.detector),
        "calibration": scale and {"origin": scale.origin, "coefficients": list(scale.coefficients)},
        "notes": list(result.notes),
    }


def _peaks(lines: tuple[Line, ...], most: int) -> str:
    shown = sorted(lines[:most], key=lambda line: line.kev)
    text = ", ".join(f"{line.kev:.0f} keV ({line.significance:.0f} sd)" for line in shown)
    return text + (f" and {len(lines) - most} more" if len(lines) > most else "")


def _row(one: Nuclide) -> list[str]:
    name = one.label + (f" (or {', '.join(one.alternatives)})" if one.alternatives else "")
    peaks = _peaks(one.lines, _MOST_LINES_SHOWN) or "none; the spectrum's shape"
    return [name, one.category, f"{one.score:.1f}", peaks]


def identification_text(result: Identification) -> str:
    live = f"{result.live_s:.0f} s live" if result.live_s else "live time unknown"
    behind = "no background given" if result.curves.background is None else "background subtracted"
    lines = [
        f"{printable(result.file)}, run {result.run}: {live}, {behind}, "
        + treated_as(result.detector)
    ]
    if result.nuclides:
        lines += table([["Nuclide", "Category", "Score", "Peaks"], *map(_row, result.nuclides)])
    if result.unexplained:
        plural = "s" * (len(result.unexplained) > 1)
        lines.append(
            f"Unexplained peak{plural} at {_peaks(result.unexplained, _MOST_UNEXPLAINED_SHOWN)}."
        )
    if not result.nuclides and not result.unexplained:
        natural = f", with natural {', '.join(result.natural)}" if result.natural else ""
        lines.append(f"Only background was found{natural}.")
        if result.detection_limits:
            limits = (
                f"{one.label} {figures(one.net_counts, 2):,.0f}" for one in result.detection_limits
            )
            lines.append("Weaker sources may have gone undetected. The limits, in net peak counts:")
            lines.append("  " + ", ".join(limits))
    return "\n".join(lines)


def calibration_text(fitted: Fitted) -> str:
    option = ",".join(f"{one:.7g}" for one in fitted.calibration.coefficients)
    rows = [
        [f"{one.kev:.1f}", f"{one.channel:.1f}", f"{one.error_kev:+.1f}"] for one in fitted.lines
    ]
    lines = [
        f"Energy scale {fitted.calibration.origin}, {treated_as(fitted.detector)}",
        *table([["Line (keV)", "Channel", "Error (keV)"], *rows]),
        f"As an option: --calibration={option}",
    ]
    if len(fitted.lines) < 2:
        lines.append("One line fixes only the gain; add a source with other lines to fix the rest.")
    return "\n".join(lines)
