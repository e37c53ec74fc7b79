"""Choosing an energy scale only where the lines bear it out. Costs are in chi-square."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.identify.spectrum import Scale, shifts_kev
from gammasift.identify.trials import LEAST_LINES, Belief, Fitter, Trial
from gammasift.physics.forms import commonness

FAR_GAIN = 0.12
"""The logarithm of a gain error beyond which a scale has not drifted, but is another one."""
_CLEAR_MARGIN = 7.0
_ANCHOR_PRICE, _DRIFT_PRICE = 1.5, 20.0
_MOST_ANCHORS, _PLENTY_OF_LINES = 3, 4


@dataclass(frozen=True, eq=False)
class Choice:
    trial: Trial
    background_scale: Scale | None
    """None where the background shares the sample's."""
    rival: Trial | None = None
    """A clearly better account, on a scale that too few lines bear out."""
    near: tuple[Trial, ...] = ()
    """Accounts that are almost as good, on scales that are allowed too."""
    is_corrected: bool = False


def check_stored_scale(fitter: Fitter, background: Fitter | None) -> Choice:
    """Keep a stored scale within its tolerance, or correct it on two or more lines."""
    behind = _near_stored(background, [background.stored])[:1] if background else []
    behind = [one for one in behind if one.is_borne_out]
    moved = [one for one in behind if not fitter.agree(one.scale, Scale())]
    # A background that is off casts doubt on the scale stored with the sample.
    stored = replace(fitter.stored, price=1.5 * _CLEAR_MARGIN * bool(moved))
    trials = _near_stored(fitter, [stored, *_anchors(moved, fitter.drift)])
    allowed = [one for one in trials if one.is_tolerated or one.is_borne_out]
    as_stored = next(one for one in trials if one.belief is stored)
    chosen = allowed[0] if allowed else replace(as_stored, scale=Scale(), labels=frozenset())
    # Changing the answer takes more than a marginally better fit.
    close = as_stored in allowed and as_stored.cost < chosen.cost + _CLEAR_MARGIN
    chosen = as_stored if close and chosen.belief.is_wide else chosen
    elsewhere = [one for one in trials if not fitter.agree(one.scale, chosen.scale)]
    rival = next((one for one in elsewhere if _overrules(one, chosen) or not allowed), None)
    for suspect in fitter.suspects(chosen):
        is_better = suspect.cost < (rival or chosen).cost - 2 * _CLEAR_MARGIN
        if (
            is_better
            and len(suspect.lines_kev) >= LEAST_LINES
            and not fitter.agree(suspect.scale, chosen.scale)
        ):
            rival = suspect
    near = tuple(one for one in allowed if one.cost < chosen.cost + 1.5 * _CLEAR_MARGIN)
    is_corrected = chosen.belief is not stored
    return Choice(chosen, _background_scale(chosen, behind), rival, near, is_corrected)


def _near_stored(fitter: Fitter, beliefs: Sequence[Belief]) -> list[Trial]:
    """The slower search of other gains is spared where many lines already fit."""
    trials = _ranked(fitter, beliefs)
    best, clear_peaks = trials[0], int(np.sum(fitter.peaks.significance > 5))
    enough = max(_PLENTY_OF_LINES + len(best.man_made), 0.6 * clear_peaks)
    if best.is_tolerated and len(best.lines_kev) >= enough and len(best.man_made) < 2:
        return trials
    return sorted([*trials, *fitter.trials(fitter.miscalibrated)], key=lambda trial: trial.cost)


def _overrules(unconfirmed: Trial, chosen: Trial) -> bool:
    """One line of a rare nuclide is as likely to be a common one's, on a scale that has drifted."""

    def rarest(trial: Trial) -> float:
        return min(map(commonness, trial.man_made), default=1.0)

    is_fragile = len(chosen.lines_kev) < LEAST_LINES and rarest(unconfirmed) > 10 * rarest(chosen)
    return unconfirmed.cost < chosen.cost + _CLEAR_MARGIN * (1 if is_fragile else -1)


def find_scale(
    fitter: Fitter, background: Fitter | None, known: Sequence[str] = ()
) -> Choice | None:
    """The scale of raw channels, if one fits on two or more lines and no other comes close.

    One line is enough if the sources are `known`.
    """
    behind = _ranked(background, [background.unknown]) if background else []
    behind = [
        one
        for one in behind[:_MOST_ANCHORS]
        if one.lines_kev and one.cost < behind[0].cost + _CLEAR_MARGIN
    ]
    # A background is taken at the sample's gain, or nearly.
    is_anchored = any(len(one.lines_kev) >= LEAST_LINES for one in behind)
    unknown = replace(fitter.unknown, price=fitter.unknown.price + _DRIFT_PRICE * is_anchored)
    anchors, near = _anchors(behind, fitter.drift), fitter.miscalibrated
    drifted = [replace(near, scale=one.scale, price=near.price + 3) for one in anchors[:1]]
    trials = _ranked(fitter, [unknown, *anchors, *drifted])
    trials = [one for one in trials if one.labels >= set(known)]
    if not trials:
        return None
    best = trials[0]
    rivals = [one for one in trials if not fitter.agree(one.scale, best.scale)]
    if best.is_tolerated:  # A lone line is no reason to leave the background's scale.
        rivals = [one for one in rivals if one.is_tolerated or one.is_borne_out]
    is_clear = not rivals or rivals[0].cost > best.cost + _CLEAR_MARGIN
    is_clear &= bool(known) or len(best.support_kev) > len(best.man_made)
    if not is_clear or len(best.support_kev) < (1 if known else LEAST_LINES):
        return None
    same = [one for one in behind if len(one.lines_kev) >= LEAST_LINES]
    return Choice(best, _background_scale(best, same))


def _ranked(fitter: Fitter, beliefs: Sequence[Belief]) -> list[Trial]:
    trials = [trial for belief in beliefs for trial in fitter.trials(belief)]
    return sorted(trials, key=lambda trial: trial.cost)


def _anchors(behind: Sequence[Trial], drift: Floats) -> list[Belief]:
    """The background's scale holds for the spectrum too, but for drift between the two."""
    return [
        Belief(
            one.scale,
            one.covariance + np.diag(drift**2),
            _ANCHOR_PRICE + one.cost - behind[0].cost,
            lines_kev=one.lines_kev,
        )
        for one in behind
    ]


def _background_scale(chosen: Trial, behind: Sequence[Trial]) -> Scale | None:
    """Sharing a scale keeps the subtraction exact, unless the background's lines object."""
    if not behind:
        return None
    own = behind[0]
    kev = np.array(own.lines_kev)
    slopes = shifts_kev(kev)
    error_kev = chosen.scale.kev(own.scale.position(kev)) - kev
    variance = np.einsum("ik,ij,jk->k", slopes, own.covariance, slopes)
    return own.scale if np.max(error_kev**2 / variance) > 9 else None
