"""Results in words, for a terminal."""

from collections.abc import Sequence

from gammasift.core.detector import Detector
from gammasift.core.results import Alarm, Finding, SearchResult
from gammasift.core.truth import Truth

_LIMITS_SHOWN = ("Cs-137", "Co-60", "Am-241", "Tc-99m", "HEU", "WGPu")
_LEAST_MEASURED_RATE = 0.01


def printable(text: str) -> str:
    """Names from files must not move the cursor, or break a line."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]


def treated_as(detector: Detector) -> str:
    return f"treated as {detector.crystal} at {detector.fwhm_662_percent:.2g}% FWHM"


def _named(findings: Sequence[Finding]) -> str:
    def with_chance(one: Finding, name: str) -> str:
        chance = one.probability_by_label.get(name)
        # No network is surer than 99 in 100, whatever it says.
        return name if chance is None else f"{name} {min(max(chance, 0.01), 0.99):.0%}"

    def shown(one: Finding) -> str:
        others = ", ".join(with_chance(one, name) for name in one.alternatives)
        return with_chance(one, one.label) + (f" (or {others})" if others else "")

    return " + ".join(map(shown, findings))


def _alarm_row(alarm: Alarm) -> list[str]:
    rate = alarm.false_alarms_per_hour
    return [
        f"{alarm.peak_s:.1f} s",
        f"{alarm.start_s:.0f}-{alarm.stop_s:.0f} s",
        _named(alarm.findings),
        alarm.category,
        f"{alarm.score:.1f}",
        f"{rate:.2g}/h" if rate >= _LEAST_MEASURED_RATE else f"< {_LEAST_MEASURED_RATE}/h",
        ""
        if alarm.latitude_deg is None
        else f"{alarm.latitude_deg:.5f}, {alarm.longitude_deg:.5f}",
    ]


def search_text(result: SearchResult) -> str:
    count = len(result.alarms)
    lines = [
        f"{printable(result.file)}, run {result.run}: {result.duration_s:.0f} s, "
        f"background {result.background_counts_per_s:.0f} counts/s, "
        f"{treated_as(result.detector)}"
    ]
    if result.throughout:
        lines.append(f"Present throughout: {_named(result.throughout)}")
    rate = f"{result.settings['false_alarms_per_hour']:g} false alarms an hour"
    lines.append(f"{count or 'No'} alarm{'s' * (count != 1)} at {rate}{':' if count else '.'}")
    if count:
        position = "Position" * any(one.latitude_deg is not None for one in result.alarms)
        header = ["Peak", "Span", "Nuclides", "Category", "Score", "By chance", position]
        lines += table([header, *map(_alarm_row, result.alarms)])
    lines += [
        f"Not searched from {gap.start_s:.1f} to {gap.stop_s:.1f} s: {gap.cause}."
        for gap in result.gaps
    ]
    limits = [one for one in result.detection_limits if one.label in _LIMITS_SHOWN]
    if limits and not count:
        lines.append(
            "Weaker sources may have gone undetected. The limits, in counts/s at the peak of a "
            f"{limits[0].pass_fwhm_s:.0f} s pass:"
        )
        rounded = (float(f"{one.peak_counts_per_s:.2g}") for one in limits)
        pairs = zip(limits, rounded, strict=True)
        lines.append("  " + ", ".join(f"{one.label} {value:g}" for one, value in pairs))
    elif not count:
        lines.append("This method gives no detection limits; the default method does.")
    return "\n".join(lines)


def beside_truth(alarms: Sequence[Alarm], truth: Truth) -> str:
    rows = [["Truth", "Passed at", "Peak SNR", "Alarm", "Raised at", "Score"]]
    left = list(alarms)

    def cells(alarm: Alarm | None) -> list[str]:
        if alarm is None:
            return ["none", "", ""]
        return [_named(alarm.findings), f"{alarm.peak_s:.1f} s", f"{alarm.score:.1f}"]

    for one in truth.encounters:
        alarm = next((x for x in left if x.start_s - 5 <= one.time_s <= x.stop_s + 5), None)
        left = [other for other in left if other is not alarm]
        rows.append([one.label, f"{one.time_s:.1f} s", f"{one.peak_snr:.1f}", *cells(alarm)])
    return "\n".join(table(rows + [["nothing", "", "", *cells(alarm)] for alarm in left]))
