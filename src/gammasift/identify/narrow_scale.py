"""Energy scales for a germanium spectrum, from the pattern of its peaks."""

from itertools import combinations

import numpy as np

from gammasift.core.detector import Detector
from gammasift.identify.allowances import allowances
from gammasift.identify.detectors import GERMANIUM
from gammasift.identify.key_lines import key_lines
from gammasift.identify.matching import confirming_kev, joint_areas
from gammasift.identify.narrow_fit import Areas, NarrowFit
from gammasift.identify.peaks import Peaks
from gammasift.identify.spectrum import PIVOT_KEV, Scale, Spectrum, shifts_kev
from gammasift.identify.trials import Belief, Expectation, Trial, trial_forms

_PAIRED, _SCORED, _TRIED = 7, 24, 4
_LOWEST_KEV = 25.0


def gross_areas(spectrum: Spectrum, peaks: Peaks, scale: Scale) -> Areas:
    excused = allowances(spectrum, peaks, scale)
    return Areas(
        peaks,
        scale,
        float(spectrum.counts.sum()),
        peaks.area,
        peaks.sigma**2,
        excused,
        peaks.left_area,
        peaks.left_sigma**2,
    )


class NarrowFitter:
    def __init__(self, spectrum: Spectrum, peaks: Peaks, expectation: Expectation) -> None:
        self.spectrum, self.peaks, self._expectation = spectrum, peaks, expectation
        strong = np.argsort(-peaks.significance)[:_SCORED]
        self._strong = peaks.position[strong[peaks.significance[strong] > 4]]
        self.drift = np.array([0.0005, 0.3, 0.0001])
        self.stored = Belief(Scale(), np.diag([0.0012, 0.7, 0.0004]) ** 2)
        self.miscalibrated = Belief(Scale(), np.diag([0.04, 9, 0.006]) ** 2, 12.0, True)
        start = Scale(2000 / float(spectrum.edges[-1]))
        self.unknown = Belief(start, np.diag([1.0, 12, 0.003]) ** 2, 20.0, True)

    def _detector(self, scale: Scale) -> Detector:
        fwhm = self.peaks.width(scale.position(np.array([PIVOT_KEV])))[0] * scale.gain
        return Detector(GERMANIUM, round(float(np.clip(100 * fwhm / PIVOT_KEV, 0.05, 25)), 2))

    def agree(self, one: Scale, other: Scale) -> bool:
        position = self._strong[:5] if len(self._strong) else self.spectrum.edges[-1:] / 2
        return bool(np.median(np.abs(one.kev(position) - other.kev(position))) < 1.0)

    def trials(self, belief: Belief) -> list[Trial]:
        starts = self._starts(belief)
        if not belief.is_wide and not any(self.agree(one, belief.scale) for one in starts):
            starts.append(belief.scale)
        return [self._refined(start, belief) for start in starts]

    def suspects(self, chosen: Trial) -> list[Trial]:
        return self.trials(self.unknown) if len(chosen.lines_kev) < len(self._strong) / 2 else []

    def _starts(self, belief: Belief) -> list[Scale]:
        """Put one or two strong peaks on key lines, and keep the scales that the rest bear out."""
        keys = key_lines(self._expectation)
        lines_kev = keys.kev
        spread, centre = np.sqrt(np.diag(belief.covariance)), belief.scale
        believed = centre.kev(self._strong)
        slack = np.expm1(2.5 * spread[0]) * believed + 2.5 * spread[1]
        options = [
            lines_kev[np.abs(lines_kev - kev) < most]
            for kev, most in zip(believed, slack, strict=True)
        ]
        gains, offsets = [np.zeros(0)], [np.zeros(0)]
        for index, kev in enumerate(options[:_PAIRED]):
            gains.append(kev / believed[index])
            offsets.append(np.zeros(len(kev)))
        for one, other in combinations(range(min(len(options), _PAIRED)), 2):
            if abs(np.log(self._strong[one] / self._strong[other])) > 0.1:
                gain = (options[one][:, None] - options[other]) / (believed[one] - believed[other])
                offset = options[one][:, None] - gain * believed[one]
                fits = (gain > 0) & (np.abs(offset) < 3 * spread[1])
                gains.append(gain[fits])
                offsets.append(offset[fits])
        gain, offset = np.concatenate(gains), np.concatenate(offsets)
        kev = gain[:, None] * believed + offset[:, None]
        strain = (np.log(gain) / spread[0]) ** 2 + (offset / spread[1]) ** 2
        score = keys.scores(kev, strain / 2)
        starts: list[Scale] = []
        most = 2 * _TRIED if belief.is_unknown else _TRIED if belief.is_wide else 2
        for one in np.argsort(-score)[:200].tolist():
            scale = centre.moved(np.array([np.log(gain[one]), offset[one], 0]))
            if len(starts) == most or score[one] < score.max() - 15:
                break
            if not any(self.agree(scale, other) for other in starts):
                starts.append(scale)
        return starts

    def _refined(self, scale: Scale, belief: Belief) -> Trial:
        peaks, forms = self.peaks, trial_forms(GERMANIUM, self._expectation)
        for _ in range(5):
            areas = gross_areas(self.spectrum, peaks, scale)
            fit = NarrowFit(areas, forms)
            mix = fit.best(thorough=False)
            fitted = fit.fitted(mix.parts)
            total, mean_kev = joint_areas(peaks, scale, fitted)
            own = (total > 0.5 * peaks.area) & (scale.kev(peaks.position) > _LOWEST_KEV)
            true_kev, position = mean_kev[own], peaks.position[own]
            error_kev = true_kev - scale.kev(position)
            fwhm_kev = peaks.width(position) * scale.gain
            sigma_kev = np.hypot(0.6 * fwhm_kev / peaks.significance[own], 0.12 * fwhm_kev)
            sigma_kev = np.hypot(sigma_kev, 0.3 * error_kev)
            scale, covariance = belief.updated(
                scale, shifts_kev(true_kev) / sigma_kev, error_kev / sigma_kev
            )
            left_kev = true_kev - scale.kev(position)
            if np.abs((left_kev - error_kev) / fwhm_kev).max(initial=0) < 0.3:
                break
        misfit = mix.cost + float(np.sum((left_kev / sigma_kev) ** 2))
        labels = frozenset(fit.labels(mix))
        return Trial(
            scale,
            covariance,
            misfit,
            labels,
            confirming_kev(peaks, scale, fitted),
            belief,
            fitted,
            self._detector(scale),
        )
