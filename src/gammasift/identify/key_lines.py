"""A quick judgement of germanium scales: how well they put the strong peaks on known lines."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.identify.detectors import GERMANIUM
from gammasift.identify.trials import Expectation, trial_forms

_STEP_KEV, _MATCH_KEV, _TOP_KEV = 0.25, 0.6, 3600.0
_LOWEST_KEV = 25.0
_LEAST_SHARE, _KEY_SHARE = 0.01, 0.2
_CLOSELY_JUDGED = 1500


@dataclass(frozen=True, eq=False)
class KeyLines:
    kev: Floats
    """What a strong peak is likely to be."""
    by_label: Floats
    """Log-odds of a peak, as [energy, label], from the label's lines and the natural ones."""
    by_any: Floats
    log_prior: Floats

    def scores(self, kev: Floats, price: Floats) -> Floats:
        """`kev` is [scale, peak]. Peaks count in full for one label, and in half for others."""
        cell = np.clip(kev / _STEP_KEV + 0.5, 0, len(self.by_any) - 1).astype(int)
        loose = self.by_any[cell]
        best = np.argsort(price - loose.sum(axis=1))[:_CLOSELY_JUDGED]
        together = np.maximum(self.by_label[cell[best]], loose[best, :, None] / 2).sum(axis=1)
        scores = np.full(len(kev), -np.inf)
        scores[best] = (together + self.log_prior).max(axis=1) - price[best]
        return scores


@lru_cache(maxsize=4)
def key_lines(expectation: Expectation) -> KeyLines:
    forms = trial_forms(GERMANIUM, expectation)
    label, kev = forms.label_codes[forms.fields.line_owner], forms.fields.line_kev
    visible = forms.fields.line_photons * np.sqrt(kev) * (kev > _LOWEST_KEV)
    strongest = np.zeros(len(forms.labels))
    np.maximum.at(strongest, forms.fields.line_owner, visible)
    share = visible / np.maximum(strongest[forms.fields.line_owner], 1e-12)
    log_prior = np.zeros(forms.label_codes.max() + 1)
    log_prior[forms.label_codes] = -forms.rarity / 2
    is_likely = log_prior[label] > -20

    # Each line once for each label, at its largest share in any form.
    order = np.argsort(-share)
    order = order[(share[order] > _LEAST_SHARE) & is_likely[order]]
    cell = np.round(kev / _STEP_KEV).astype(int)
    lines = order[np.unique((cell * len(log_prior) + label)[order], return_index=True)[1]]
    odds = np.zeros((round(_TOP_KEV / _STEP_KEV), len(log_prior)), np.float32)
    for step in range(-8, 9):
        near = np.sqrt(share[lines]) * np.exp(-0.5 * (step * _STEP_KEV / _MATCH_KEV) ** 2)
        # Lines crowd at low energies, where a match says less.
        odds[cell[lines] + step, label[lines]] += near * (25 + kev[lines] / 4)
    natural = np.unique(forms.label_codes[forms.is_natural])
    by_label = np.log1p(np.maximum(odds, odds[:, natural].max(axis=1, keepdims=True)))
    is_key = share[lines] > np.where(np.isin(label[lines], natural), 0.05, _KEY_SHARE)
    by_any = np.log1p(
        (odds * np.exp(np.maximum(log_prior, -20) / 3).astype(np.float32)).max(axis=1)
    )
    return KeyLines(np.unique(cell[lines][is_key]) * _STEP_KEV, by_label, by_any, log_prior)
