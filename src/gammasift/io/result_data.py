"""The XML of Radiacode and AtomSpectra, and NPES JSON, which has the same fields."""

import json
from collections.abc import Callable, Sequence
from typing import Any
from xml.etree import ElementTree

from gammasift.core.checks import require
from gammasift.core.data import Recording
from gammasift.core.errors import InputError
from gammasift.io.dates import from_iso
from gammasift.io.limits import MAX_RUNS, MAX_SPECTRA_BYTES
from gammasift.io.markup import check_markup
from gammasift.io.runs import numbered, runs_of
from gammasift.io.samples import BACKGROUND, FOREGROUND, Sample, number_in, numbers_in
from gammasift.io.scales import from_polynomial
from gammasift.io.source import Source, as_text


def read_xml(source: Source) -> list[Recording]:
    data = source.whole(MAX_SPECTRA_BYTES)
    check_markup(data, "XML")
    try:
        root = ElementTree.fromstring(as_text(data).lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"the XML file is damaged ({error})") from error
    return _each(list(root.iter("ResultData")), _xml_result)


def read_npes(source: Source) -> list[Recording]:
    document = parse_json(source.whole(MAX_SPECTRA_BYTES), "the NPES file")
    packages = _field(document, "data") or [document]  # version 1 holds one, at the top
    require(isinstance(packages, list), "the NPES file's data is no list")
    return _each(packages, _npes_package)


def parse_json(data: bytes, what: str) -> Any:
    try:
        return json.loads(as_text(data))
    except RecursionError as error:
        raise InputError(f"{what} is nested too deeply") from error
    except ValueError as error:
        raise InputError(f"{what} is damaged or truncated ({error})") from error


def _each(results: Sequence[Any], read: Callable[[Any], list[Recording]]) -> list[Recording]:
    require(results, "the file holds no spectra")
    require(len(results) <= MAX_RUNS, f"the file holds over {MAX_RUNS:,} separate spectra")
    return numbered(recording for result in results for recording in read(result))


def _xml_result(result: ElementTree.Element) -> list[Recording]:
    samples = [
        _sample(
            kind,
            counts=[point.text or 0 for point in spectrum.iterfind("Spectrum/DataPoint")],
            channels=spectrum.findtext("NumberOfChannels"),
            coefficients=[
                one.text for one in spectrum.iterfind("EnergyCalibration/Coefficients/Coefficient")
            ],
            real_s=spectrum.findtext("MeasurementTime"),
            live_s=spectrum.findtext("LiveTime"),
            start=result.findtext("StartTime"),
        )
        for kind, tag in ((FOREGROUND, "EnergySpectrum"), (BACKGROUND, "BackgroundEnergySpectrum"))
        for spectrum in result.findall(tag)[:1]
    ]
    names = ("DeviceConfigReference/Name", "EnergySpectrum/SerialNumber")
    description = " ".join(filter(None, map(result.findtext, names)))
    return runs_of(samples, "Radiacode or AtomSpectra XML", description)


def _npes_package(package: Any) -> list[Recording]:
    samples = [
        _sample(
            kind,
            counts=_field(spectrum, "spectrum"),
            channels=_field(spectrum, "numberOfChannels"),
            coefficients=_field(spectrum, "energyCalibration", "coefficients") or [],
            real_s=_field(spectrum, "measurementTime"),
            live_s=None,
            start=_field(package, "resultData", "startTime"),
        )
        for kind, key in ((FOREGROUND, "energySpectrum"), (BACKGROUND, "backgroundEnergySpectrum"))
        if (spectrum := _field(package, "resultData", key))
    ]
    return runs_of(samples, "NPES JSON", str(_field(package, "deviceData", "deviceName") or ""))


def _field(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _sample(
    kind: str, counts: Any, channels: Any, coefficients: Any, real_s: Any, live_s: Any, start: Any
) -> Sample:
    spectrum = numbers_in(counts, "the spectrum")
    stated = number_in(channels, "the number of channels") or len(spectrum)
    require(stated == len(spectrum), f"a spectrum of {stated:g} channels holds {len(spectrum)}")
    polynomial = numbers_in(coefficients, "the energy calibration")
    seconds = number_in(real_s, "the measurement time")
    return Sample(
        counts=spectrum,
        calibration=from_polynomial(polynomial, len(spectrum), at_centres=True),
        real_s=seconds,
        live_s=number_in(live_s, "the live time") or seconds,
        start=from_iso(start) if kind == FOREGROUND else None,
        kind=kind,
    )
