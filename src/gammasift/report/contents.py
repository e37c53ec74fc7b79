"""What a file holds, in words and as plain data."""

from typing import Any

from gammasift.core.contents import Contents, Totals
from gammasift.core.version import __version__
from gammasift.report.text import printable, table


def contents_record(contents: Contents, settings: dict[str, Any]) -> dict[str, Any]:
    scale, background = contents.calibration, contents.background
    return {
        "file": contents.file,
        "run": contents.run,
        "version": __version__,
        "method": "read",
        "settings": settings,
        "format": contents.format,
        "kind": contents.kind,
        "description": contents.description,
        "started": contents.started and contents.started.isoformat(timespec="seconds"),
        **_totals_record(contents.totals),
        "calibration": scale and {"origin": scale.origin, "coefficients": list(scale.coefficients)},
        "background": background and _totals_record(background),
        "neutron_counts": contents.neutron_counts,
        "gps_fixes": contents.gps_fixes,
        "notes": list(contents.notes),
    }


def _totals_record(totals: Totals) -> dict[str, Any]:
    span_kev = totals.energy_range_kev
    return {
        "counts": round(totals.counts),
        "duration_s": totals.duration_s and round(totals.duration_s, 6),
        "live_s": totals.live_s and round(totals.live_s, 6),
        "gap_s": round(totals.gap_s, 6),
        "rows": totals.rows,
        "channels": totals.channels,
        "energy_range_kev": span_kev and [round(kev, 3) for kev in span_kev],
    }


def contents_text(contents: Contents) -> str:
    totals, background = contents.totals, contents.background
    neutrons = contents.neutron_counts
    facts = [
        ("Instrument", contents.description),
        ("Started", contents.started and contents.started.isoformat(" ", "seconds")),
        ("Holds", _holdings(totals)),
        ("Time", _times(totals)),
        ("Energy", _energies(contents)),
        ("Background", background and f"{_holdings(background)}; {_times(background)}"),
        ("Neutrons", neutrons is not None and f"{neutrons:,.0f} counts"),
        ("GPS", contents.gps_fixes and f"{contents.gps_fixes:,} fix(es)"),
        *(("Note", note) for note in contents.notes),
    ]
    rows = [(name, printable(str(value))) for name, value in facts if value]
    title = f"{printable(contents.file)}, run {contents.run}: {contents.format}"
    return "\n".join([title, *table(rows)])


def _holdings(totals: Totals) -> str:
    if totals.rows is None:
        return f"{totals.counts:,.0f} events"
    spectra = "one spectrum" if totals.rows == 1 else f"{totals.rows:,} spectra"
    return f"{totals.counts:,.0f} counts in {spectra} of {totals.channels:,} channels"


def _times(totals: Totals) -> str:
    def shown(seconds: float) -> str:
        return f"{seconds:,.1f} s" if seconds >= 1 else f"{seconds:.3g} s"

    if totals.duration_s is None or totals.live_s is None:
        return "no time given"
    gaps = f", with {shown(totals.gap_s)} of gaps" if totals.gap_s else ""
    return f"{shown(totals.duration_s)} real, {shown(totals.live_s)} live{gaps}"


def _energies(contents: Contents) -> str:
    totals, scale = contents.totals, contents.calibration
    if totals.energy_range_kev is None:
        top = f" 0 to {totals.channels - 1:,}" if totals.channels else ""
        return f"no calibration: raw channels{top}, which need --calibration"
    span = "{:,.1f} to {:,.1f} keV".format(*totals.energy_range_kev)
    if scale is None:
        return span
    terms = ",".join(f"{one:.6g}" for one in scale.coefficients) or "channel edges"
    return f"{span}, by the scale {scale.origin} ({terms})"
