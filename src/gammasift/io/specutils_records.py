"""What SpecUtils has parsed, to recordings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gammasift.core.channels import Calibration
from gammasift.core.data import Recording
from gammasift.io.dates import plausible
from gammasift.io.runs import runs_of
from gammasift.io.samples import FOREGROUND, Sample
from gammasift.io.scales import from_edges, from_polynomial

_AT_CENTRES = ("IAEA SPE", "ORTEC CHN", "ORTEC SPC")
_VARIANT = "_intercal_"  # SpecUtils's mark on one spectrum that is stored on several scales
_INSTRUMENT_REMARKS = ("Detector Type:", "Detector Description:", "DETDESC#")


def recordings_of(file: Any, file_format: str, skipped: int) -> list[Recording]:
    """`skipped` counts the channels before the first that the file lists."""
    measurements = file.measurements()
    scales: dict[tuple[Any, ...], Calibration | None] = {}
    samples = [_sample(one, scales, file_format, skipped) for one in measurements]
    notes: list[str] = []
    samples = _one_variant(samples, notes)
    description = _description(file, measurements)
    return runs_of(samples, file_format, description, notes, often_series=file_format == "N42")


def _text(getter: Any) -> str:
    try:
        value = getter()
    except UnicodeDecodeError as error:
        return error.object.decode(errors="replace")
    except (TypeError, RuntimeError):  # how a list fails when it holds text that isn't UTF-8
        return ""
    return "\n".join(value) if isinstance(value, list) else str(value)


def _description(file: Any, measurements: Sequence[Any]) -> str:
    words = [_text(file.manufacturer), _text(file.instrumentModel), _text(file.instrumentId)]
    words += sorted({_text(one.detectorType) for one in measurements})
    for owner in (file, *measurements[:1]):
        for remark in _text(owner.remarks).splitlines():
            words += [remark[len(key) :] for key in _INSTRUMENT_REMARKS if remark.startswith(key)]
    return " ".join(" ".join(dict.fromkeys(words)).replace("\0", " ").split())


def _sample(
    measurement: Any,
    scales: dict[tuple[Any, ...], Calibration | None],
    file_format: str,
    skipped: int,
) -> Sample:
    counts = np.array(measurement.gammaCounts() if measurement.numGammaChannels() else [], "f4")
    counts = np.pad(counts, (skipped, 0)) if skipped else counts
    detector = _text(measurement.detectorName).strip()
    key = (detector, len(counts), *measurement.calibrationCoeffs())
    if key not in scales:
        scales[key] = _scale(measurement, len(counts), file_format)
    kind = measurement.sourceType().name.replace("UnknownSourceType", FOREGROUND)
    has_fix = measurement.hasGpsInfo()
    try:
        start = plausible(measurement.startTime())
    except (ValueError, OverflowError, TypeError):
        start = None
    return Sample(
        counts=counts,
        calibration=scales[key],
        real_s=measurement.realTime(),
        live_s=measurement.liveTime(),
        start=start,
        kind="Derived" if measurement.derivedDataProperties() else kind,
        number=measurement.sampleNumber(),
        detector=detector,
        neutrons=measurement.neutronCountsSum() if measurement.containedNeutron() else None,
        position_deg=(measurement.latitude(), measurement.longitude()) if has_fix else None,
    )


def _scale(measurement: Any, channels: int, file_format: str) -> Calibration | None:
    # SpecUtils invents a 0 to 3 MeV scale for a file without one; only the model tells.
    model = measurement.energyCalibrationModel().name
    if not channels or model not in ("Polynomial", "FullRangeFraction", "LowerChannelEdge"):
        return None
    edges_kev = np.array(measurement.channelEnergies()[: channels + 1])
    if model == "Polynomial":
        coefficients = measurement.calibrationCoeffs()
        plain_kev = np.polyval(coefficients[::-1], np.arange(len(edges_kev)))
        # Deviation pairs can't be fetched, but they show in the edges.
        if np.allclose(plain_kev, edges_kev, rtol=1e-5, atol=1e-3):
            at_centres, rebinned = file_format in _AT_CENTRES, file_format == "N42"
            return from_polynomial(coefficients, channels, at_centres=at_centres, rebinned=rebinned)
    return from_edges(edges_kev) if len(edges_kev) > channels else None


def _one_variant(samples: Sequence[Sample], notes: list[str]) -> list[Sample]:
    """Summing the same pulses on two scales would count them twice. The widest is kept."""

    def reach(one: Sample) -> tuple[float, int]:
        top = np.array([len(one.counts)], float)
        return (min(one.calibration.kev(top)[0], 2800) if one.calibration else 0, len(one.counts))

    kept: dict[str, Sample] = {}
    variants = [one for one in samples if _VARIANT in one.detector]
    for one in variants:
        name = one.detector.partition(_VARIANT)[0]
        kept[name] = max(kept.get(name, one), one, key=reach)
    dropped = {one.detector for one in variants} - {one.detector for one in kept.values()}
    if dropped:
        notes.append("some spectra are stored on several energy scales; one of each is used")
    return [one for one in samples if one.detector not in dropped]
