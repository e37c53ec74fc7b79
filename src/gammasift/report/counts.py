"""Counts and efficiencies, in words and as plain data."""

import math
from dataclasses import asdict
from typing import Any

from gammasift.core.counting import CountResult, Efficiency, Estimate, NuclideCount
from gammasift.core.version import __version__
from gammasift.report.records import figures
from gammasift.report.text import printable, table


def _estimate_record(estimate: Estimate | None, names: tuple[str, ...]) -> dict[str, Any]:
    if estimate is None:
        return dict.fromkeys(names)
    limit, interval = estimate.detection_limit, [figures(one, 6) for one in estimate.interval]
    value, sigma, threshold = (
        figures(one, 6) for one in (estimate.value, estimate.sigma, estimate.decision_threshold)
    )
    return dict(
        zip(names, (value, sigma, interval, threshold, limit and figures(limit, 6)), strict=True)
    )


def _names(value: str, unit: str) -> tuple[str, ...]:
    return (
        value,
        f"{value}_sigma",
        f"{value}_interval",
        f"decision_threshold_{unit}",
        f"detection_limit_{unit}",
    )


def _nuclide_record(one: NuclideCount) -> dict[str, Any]:
    return {
        "nuclide": one.nuclide,
        "detected": one.detected,
        **_estimate_record(one.counts, _names("net_counts", "counts")),
        **_estimate_record(one.activity_bq, _names("activity_bq", "bq")),
        **_estimate_record(one.concentration, _names("concentration", "concentration")),
        "activity_withheld": one.activity_withheld,
        "lines": [
            {name: figures(value, 6) for name, value in asdict(line).items()} for line in one.lines
        ],
        "onset_s": one.onset and round(one.onset.time_s, 3),
        "onset_interval_s": one.onset and [round(end, 3) for end in one.onset.interval_s],
        "timing": list(one.timing),
    }


def count_record(result: CountResult) -> dict[str, Any]:
    return {
        "file": result.file,
        "run": result.run,
        "version": __version__,
        "method": result.method,
        "settings": dict(result.settings),
        "results": list(map(_nuclide_record, result.results)),
        "concentration_unit": result.amount_unit and f"Bq/{result.amount_unit}",
        "reference_date": result.reference_date and result.reference_date.isoformat(),
        "events": round(result.events),
        "live_s": result.live_s and round(result.live_s, 3),
        "fwhm_662_kev": round(result.fwhm_662_kev, 2),
        "blank_subtracted": result.has_blank,
        "notes": list(result.notes),
    }


def _row(name: str, verdict: str, unit: str, estimate: Estimate) -> list[str]:
    def shown(value: float, precision: float = estimate.sigma) -> str:
        """To the second figure of `precision`."""
        return f"{value:z,.{max(1 - math.floor(math.log10(precision)), 0)}f}"

    (low, high), threshold, limit = (
        estimate.interval,
        estimate.decision_threshold,
        estimate.detection_limit,
    )
    return [
        name,
        verdict,
        f"{shown(estimate.value)} ± {shown(estimate.sigma)} {unit}",
        f"{shown(low)} to {shown(high)}",
        shown(threshold, threshold),
        shown(limit, threshold) if limit else "none",
    ]


def count_text(result: CountResult) -> str:
    live = f"{result.live_s:,.0f} s live" if result.live_s else "live time unknown"
    rows = [["Nuclide", "Result", "Net", "95% interval", "Decision threshold", "Detection limit"]]
    remarks = []
    for one in result.results:
        rows.append(
            _row(one.nuclide, "detected" if one.detected else "not detected", "counts", one.counts)
        )
        for unit, estimate in (
            ("Bq", one.activity_bq),
            (f"Bq/{result.amount_unit}", one.concentration),
        ):
            rows += [_row("", "", unit, estimate)] if estimate else []
        said = [f"lines at {', '.join(f'{line.kev:.0f}' for line in one.lines)} keV"] * bool(
            one.lines
        )
        if one.onset:
            early_s, late_s = one.onset.interval_s
            said.append(f"rose at {one.onset.time_s:,.0f} s ({early_s:,.0f} to {late_s:,.0f})")
        said += [f"weighted by {', '.join(one.timing)}"] * bool(one.timing)
        said += [f"no activity is given: {one.activity_withheld}"] * bool(one.activity_withheld)
        remarks += [f"{one.nuclide}: {'; '.join(said)}."] * bool(said)
    if any(one.activity_bq for one in result.results):
        when = result.reference_date
        remarks.append(
            f"Activities are at {f'{when:%Y-%m-%d %H:%M}' if when else 'the start of the count'}."
        )
    if not result.has_blank and any(one.detected for one in result.results):
        remarks.append("With no --background, a line from the detector's surroundings counts too.")
    blank = "blank subtracted" if result.has_blank else "no blank"
    width = f"{result.fwhm_662_kev:.2f} keV FWHM at 662 keV"
    head = f"{printable(result.file)}, run {result.run}: {live}, {blank}, {width}"
    return "\n".join([head, *table(rows), *remarks])


def efficiency_text(efficiency: Efficiency) -> str:
    rows = [
        [
            one.nuclide,
            f"{line.kev:.1f}",
            f"{line.counts_per_decay:.4g}",
            f"{100 * line.sigma / line.counts_per_decay:.1f}%",
        ]
        for one in efficiency.standards
        for line in one.lines
    ]
    return "\n".join(
        [
            f"Efficiency, before the certificate's {100 * efficiency.certificate_sigma:g}%:",
            *table([["Nuclide", "Line (keV)", "Counts a decay", "Uncertainty"], *rows]),
            "It holds for samples of the standard's shape and material, in the same place.",
        ]
    )
