"""Scales and detectors for a spectrum whose peaks overlap: scintillators and CZT."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gammasift.binning.energy import centres, sqrt_edges_kev
from gammasift.core.arrays import Floats
from gammasift.core.detector import Detector
from gammasift.identify.broad_errors import binned_edges, source_covariance, whitening_for
from gammasift.identify.broad_fit import BroadFit
from gammasift.identify.detectors import Crystals
from gammasift.identify.greedy import Mix, tilt_basis
from gammasift.identify.matching import confirming_kev
from gammasift.identify.peaks import find_peaks
from gammasift.identify.spectrum import PIVOT_KEV, Scale, Spectrum
from gammasift.identify.trials import Belief, Expectation, Trial, trial_forms
from gammasift.physics.forms import gross_forms, man_made
from gammasift.physics.response import broaden
from gammasift.stats.poisson import smoothed_spectrum

CURVATURE = 0.012
_GRID_KEV = sqrt_edges_kev(512, 10.0, 3500.0)
_REFINED, _WORTH_REFINING = 3, 50.0
_STEPS = np.diag([0.002, 0.5, 0.002])
# A scintillator gives more light for each keV at low energies, which raw channels still show.
_USUAL_BEND = 0.03
_USUAL_TOP_KEV = 1800.0
_LIKELIEST_LINES_KEV = (1460.8, 1332.5)


@lru_cache(maxsize=32)
def _running_counts(detector: Detector) -> Floats:
    """Every form's counts below each energy of the grid, as [energy, form]."""
    spectra = broaden(gross_forms(detector.crystal, few=True).fields, detector, _GRID_KEV)
    return np.vstack([np.zeros(len(spectra)), np.cumsum(spectra.T, axis=0)])


@dataclass(frozen=True, eq=False)
class _Fit:
    detector: Detector
    scale: Scale
    fit: BroadFit
    mix: Mix
    misfit: float
    """With the price of an unusual resolution or range."""

    @property
    def named(self) -> frozenset[str]:
        return man_made(self.fit.labels(self.mix))


class BroadFitter:
    """The data and its errors are fixed, and templates are moved, so scales are judged alike."""

    def __init__(
        self,
        spectrum: Spectrum,
        crystals: Crystals,
        rough: Scale,
        expectation: Expectation,
    ) -> None:
        self._crystals, self._expectation = crystals, expectation
        self._usual = detector = crystals.on(rough)[0]
        self.spectrum = spectrum.between(15 / rough.gain, np.inf)
        self._edges = binned_edges(self.spectrum, detector, rough)
        counts = self.spectrum.on(self._edges)
        edges_kev = rough.kev(self._edges)
        expected = smoothed_spectrum(counts, np.diff(edges_kev), 25)
        covariance = source_covariance(expected, expected + 0.5, edges_kev, detector)
        if detector.material == "labr3":
            # Where its alphas show differs from crystal to crystal.
            alphas = 0.3 * expected * (centres(edges_kev) > 1620)
            covariance += np.diag(alphas**2)
        self._whitening = whitening_for(covariance + np.diag(expected + 0.5))
        self._data = self._whitening @ counts
        self.peaks = find_peaks(
            self.spectrum, lambda x: detector.fwhm_kev(rough.kev(x)) / rough.gain, CURVATURE
        )

        channel_kev = float(spectrum.channel_width(np.array([60 / rough.gain]))[0]) * rough.gain
        sharp = min(detector.fwhm_662_percent / 6, 1)
        self.drift = np.array([0.012, 1.0, 0.002])
        usual = np.array([0.01 * sharp**0.5, np.hypot(3 * sharp, channel_kev / 2), 0.008 * sharp])
        self.stored = Belief(Scale(), np.diag(usual**2))
        self.miscalibrated = Belief(Scale(), np.diag([0.045, 9, 0.015]) ** 2, 5.0, True)
        start = Scale(rough.gain, 0.0, _USUAL_BEND * sharp)
        self.unknown = Belief(start, np.diag([10, 10, 0.02]) ** 2, 10.0, True)

    def agree(self, one: Scale, other: Scale) -> bool:
        position = self.peaks.position[np.argsort(-self.peaks.significance)[:3]]
        position = position if len(position) else self._edges[-1:] / 2
        kev = one.kev(position)
        apart = np.abs(other.kev(position) - kev) / self._usual.fwhm_kev(np.maximum(kev, 10))
        return bool(np.median(apart) < 0.3)

    def trials(self, belief: Belief) -> list[Trial]:
        fits = [self._fit(self._crystals.on(one)[0], one) for one in self._starts(belief)]
        costs = np.array([fit.misfit + belief.strain(fit.scale) for fit in fits])
        chosen: list[_Fit] = []
        most = 2 * _REFINED if belief.is_unknown else _REFINED
        for index in np.argsort(costs).tolist():
            fit = fits[index]
            if len(chosen) == most or costs[index] > costs.min() + _WORTH_REFINING:
                break
            is_dip = costs[index] <= costs[max(index - 1, 0) : index + 2].min()
            if is_dip or not (belief.is_wide or fit.named in (one.named for one in chosen)):
                chosen.append(fit)
        return [self._refined(fit, belief) for fit in chosen]

    def suspects(self, chosen: Trial) -> list[Trial]:
        tallest = self.peaks.position[np.argsort(-self.peaks.significance)[:3]]
        if (
            len(chosen.lines_kev) > max(2, np.sum(self.peaks.significance > 4) / 2)
            or len(self.peaks.position) < 2
        ):
            return []
        starts = [Scale(kev / one) for one in tallest.tolist() for kev in _LIKELIEST_LINES_KEV]
        fits = [self._fit(self._crystals.on(one)[0], one) for one in starts]
        best = min(fits, key=lambda one: one.misfit)
        return [self._refined(best, self.unknown)] if best.misfit < chosen.cost else []

    def _starts(self, belief: Belief) -> list[Scale]:
        step = float(np.clip(self._usual.fwhm_662_percent / 300, 0.008, 0.02))
        if belief.is_unknown:
            # The strongest peak may be any line from americium's to thorium's.
            gains = np.arange(np.log(50 / PIVOT_KEV), np.log(2800 / PIVOT_KEV), 1.25 * step)
            return [belief.scale.moved(np.array([gain, 0, 0])) for gain in gains]
        spread = np.sqrt(np.diag(belief.covariance))
        if belief.is_wide:
            steps = np.arange(-round(0.085 / step), round(0.085 / step) + 1)[:, None] * [step, 0, 0]
            steps = np.vstack([steps, np.array([[-20], [-12], [12], [20]]) * [0, 1, 0]])
        else:
            steps = np.linspace(-1.6, 1.6, 5)[:, None] * spread * [0.7, 1, 0]
        return [belief.scale.moved(one) for one in steps]

    def _spectra(self, running: Floats, scale: Scale) -> Floats:
        """As [form, bin]."""
        position = np.interp(scale.kev(self._edges), _GRID_KEV, np.arange(len(_GRID_KEV)))
        index = np.minimum(position.astype(int), len(_GRID_KEV) - 2)
        share = (position - index)[:, None]
        below = running[index] * (1 - share) + running[index + 1] * share
        return np.asarray(np.diff(below, axis=0).T)

    def _fit(self, detector: Detector, scale: Scale, thorough: bool = False) -> _Fit:
        forms = trial_forms(detector.crystal, self._expectation)
        spectra, kev = self._spectra(_running_counts(detector), scale), scale.kev(self._edges)
        fit = BroadFit(self._data, self._whitening, forms, spectra, kev)
        mix, short = fit.best(thorough), np.log(min(kev[-1] / _USUAL_TOP_KEV, 1)) / 0.6
        return _Fit(detector, scale, fit, mix, mix.cost + self._crystals.surprise(scale) + short**2)

    def _stepped(self, fit: _Fit, belief: Belief) -> tuple[Scale, Floats]:
        parts, scale = fit.mix.parts, fit.scale
        running = _running_counts(fit.detector)[:, [part.form for part in parts]]
        tilts = np.array([part.tilt for part in parts])
        factors = np.exp(tilts @ tilt_basis(scale.kev(centres(self._edges))))
        # Amounts and tilts stay free. Their priors count as further data, which no scale moves.
        free, residual = fit.fit.linearised(fit.mix)
        basis, bins = np.linalg.qr(free.T)[0], len(self._data)
        data = np.append(self._data, residual[bins:])

        def model(one: Scale) -> Floats:
            white = self._whitening @ (self._spectra(running, one) * factors).sum(axis=0)
            return np.append(white, np.zeros(len(data) - bins))

        for _ in range(3):
            now = model(scale)
            left = data - now
            slopes = np.array([(model(scale.moved(one)) - now) / one.max() for one in _STEPS])
            slopes -= slopes @ basis @ basis.T
            damping = np.sqrt(1 + left @ left / (2 * bins))
            scale, covariance = belief.updated(scale, slopes / damping, left / damping)
        return scale, covariance

    def _refined(self, fit: _Fit, belief: Belief) -> Trial:
        def cost(one: _Fit) -> float:
            return one.misfit + belief.strain(one.scale)

        others = [self._fit(one, fit.scale) for one in self._crystals.on(fit.scale)[1:]]
        fit, covariance = min([fit, *others], key=cost), belief.covariance
        for factor in (1.15, 1 / 1.15):  # Widths measured on blends or on few counts may be off.
            for _ in range(3):
                other = self._fit(self._crystals.widened(fit.detector, factor), fit.scale)
                if cost(other) > cost(fit) - 3:
                    break
                fit = other
        for _ in range(3 if fit.mix.parts else 0):
            scale, covariance = self._stepped(fit, belief)
            better = self._fit(fit.detector, scale, thorough=True)
            gain, fit = cost(fit) - cost(better), min(fit, better, key=cost)
            if gain < 3 or not fit.mix.parts:
                break
        fitted = fit.fit.fitted(fit.mix.parts)
        lines = confirming_kev(self.peaks, fit.scale, fitted)
        labels = frozenset(fit.fit.labels(fit.mix))
        return Trial(fit.scale, covariance, fit.misfit, labels, lines, belief, fitted, fit.detector)
