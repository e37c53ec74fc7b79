"""Telling the kind of detector from the widths of a spectrum's peaks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gammasift.core.detector import Detector
from gammasift.identify.spectrum import Scale, Spectrum
from gammasift.identify.widths import Bumps, weighted_quantile
from gammasift.physics.response import DETECTORS

FWHM_POWER = 0.7
GERMANIUM = "hpge-40"

_WIDEST_PERCENT = 20.0
_NARROW_PERCENT, _GERMANIUM_PERCENT, _NARROW_RAW_SHARE = 0.7, 0.5, 0.006
# The crystals tried, and the resolutions at 662 keV in percent that each can have.
_CRYSTALS = {
    "nai-3x3": (5.2, 14.0),
    "nai-1x1": (5.2, 14.0),
    "csi-1cm3": (5.2, 14.0),
    "labr3-1.5x1.5": (2.3, 5.2),
    "czt-2x2x1": (0.7, 2.3),
}
# Typical resolution, its spread as a share, and a price in chi-square for being less common.
_USUAL_PERCENT = {
    "nai": (7.5, 0.2, 0),
    "csi": (8.3, 0.2, 0),
    "labr3": (3.3, 0.2, 6),
    "czt": (1.5, 0.45, 8),
}


def germanium_bumps(bumps: Bumps, spectrum: Spectrum, is_raw: bool) -> Bumps:
    """None, unless some are both too narrow for any other crystal and too tall for a glitch."""
    percent = bumps.fwhm / Detector(GERMANIUM, 1.0).fwhm_kev(bumps.position)
    if is_raw:
        proof = bumps.fwhm < _NARROW_RAW_SHARE * bumps.position
        is_narrow = bumps.fwhm < 2.5 * np.median(bumps.fwhm[proof]) if proof.any() else proof
    else:
        is_narrow = percent < 2 * _NARROW_PERCENT
        proof = (percent < _NARROW_PERCENT) & (bumps.position > 20)
    channels = bumps.fwhm / spectrum.channel_width(bumps.position)
    proof &= (bumps.significance > 5) & (bumps.contrast > np.where(channels > 2.2, 1.3, 3))
    # The best CZT is nearly as sharp, so the typical peak decides. 511 keV is always wide, and
    # coarse channels hide how narrow a peak is.
    sharp = (percent < 2) & (np.abs(bumps.position - 511) > 4) & (channels > 1.7) & (not is_raw)
    weights = np.log(bumps.significance[sharp] / 3)
    is_czt = sharp.any() and weighted_quantile(percent[sharp], weights, 0.4) > _GERMANIUM_PERCENT
    return bumps.where(is_narrow & (proof.any() and not is_czt))


def is_plainly_broad(bumps: Bumps, germanium: Bumps) -> bool:
    """Whether there is a clear peak as wide as a scintillator's, and no narrow one."""
    share = bumps.fwhm / bumps.position
    is_wide = (share > 0.03) & (share < 0.12) & (bumps.contrast > 1.5) & (bumps.significance > 15)
    return bool(is_wide.any()) and not len(germanium.position) and not (share < 0.02).any()


def without_spikes(bumps: Bumps, spectrum: Spectrum) -> Bumps:
    """Some converters give every so many channels a spike of their own."""
    return bumps.where(bumps.fwhm > 1.7 * spectrum.channel_width(bumps.position))


def rough_scale(bumps: Bumps, spectrum: Spectrum) -> tuple[Scale, str | None]:
    """For raw channels: the clearest peak stands in for caesium's, unless it is lanthanum's own.

    The material comes too, if the spectrum gives it away.
    """
    if not len(bumps.position):
        return Scale(3000 / float(spectrum.edges[-1])), None
    clear = bumps.significance * ((bumps.fwhm < 0.2 * bumps.position) + 1e-3)
    position = float(bumps.position[clear.argmax()])
    # Above that peak lie a valley, the humps of its alphas, and then almost nothing.
    edges = position * np.array([1.07, 1.15, 1.3, 1.75, 2.0, 2.2])
    valley, _, alphas, _, beyond = spectrum.on(edges) / np.diff(edges)
    if alphas > 2 * valley and alphas > 20 * beyond and alphas * position > 500:
        return Scale(1465 / position), "labr3"
    return Scale(661.657 / position), None


class Crystals:
    """The crystals that could give a spectrum's widths, which depend on the scale assumed."""

    def __init__(
        self, bumps: Sequence[Bumps], rough: Scale, material: str | None, given: Detector | None
    ) -> None:
        self._percent, self._rough, self._given = _measured_percent(bumps, rough), rough, given
        self._named = [one for one in _CRYSTALS if one.startswith(material or "-")]
        self._named += ["nai-1x1"] * (material == "csi")  # for crystals larger than a pocket's

    def _percent_on(self, scale: Scale) -> float:
        if self._percent is None:
            return (self._given or DETECTORS[[*self._named, "nai-3x3"][0]]).fwhm_662_percent
        # In steps, so that templates can be reused.
        steps = round((1 - FWHM_POWER) * np.log(scale.gain / self._rough.gain) / np.log(1.15))
        return float(np.clip(self._percent * 1.15**steps, 0.7, _WIDEST_PERCENT))

    def on(self, scale: Scale) -> list[Detector]:
        percent = self._percent_on(scale)
        if self._given:
            usual = self._given.fwhm_662_percent
            width = float(np.clip(percent, usual / 1.4, usual * 1.4))
            return [replace(self._given, fwhm_662_percent=round(width, 1))]
        # A small crystal's noise widens its low peaks, which a lower power allows for.
        power = FWHM_POWER - round(float(np.log(max(percent / 12, 1)) / np.log(662 / 70)), 2)
        percent = min(percent, 12)
        fitting = [one for one, (low, high) in _CRYSTALS.items() if low <= percent <= high]
        return [
            Detector(one, round(float(np.clip(percent, *_CRYSTALS[one])), 1), power)
            for one in self._named or fitting
        ]

    def widened(self, detector: Detector, factor: float) -> Detector:
        """Another resolution, and another crystal if this one can't have it."""
        percent = round(float(np.clip(detector.fwhm_662_percent * factor, 0.7, 12.5)), 1)
        fitting = [one for one, (low, high) in _CRYSTALS.items() if low <= percent <= high]
        stays = self._given or self._named or detector.crystal in fitting
        return Detector(detector.crystal if stays else fitting[0], percent, detector.fwhm_power)

    def surprise(self, scale: Scale) -> float:
        """In chi-square: how unusual a detector the widths would mean."""
        usual, spread, rarity = _USUAL_PERCENT[self.on(scale)[0].material]
        return float((np.log(min(self._percent_on(scale), 14) / usual) / spread) ** 2 + rarity)


def _measured_percent(bumps: Sequence[Bumps], rough: Scale) -> float | None:
    """Blends are wider than single lines, so the narrower peaks count."""
    percents, weights = [], []
    for one in bumps:
        kev = rough.kev(one.position)
        percent = one.fwhm * rough.gain / Detector("nai", 1.0, FWHM_POWER).fwhm_kev(kev)
        usable = (kev > 50) & (percent < np.where(kev < 140, _WIDEST_PERCENT, 14)) & (percent > 0.4)
        percents.append(percent[usable])
        weights.append((np.log(one.significance / 3) * np.minimum(kev / 300, 1))[usable])
    percent = np.concatenate(percents)
    return weighted_quantile(percent, np.concatenate(weights), 0.35) if len(percent) else None
