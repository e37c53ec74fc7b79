"""From a spectrum to the nuclides in it."""

import numpy as np

from gammasift.core.identification import Identification, Nuclide
from gammasift.core.results import UNKNOWN
from gammasift.identify.broad_naming import broad_fit
from gammasift.identify.choosing import FAR_GAIN, Choice
from gammasift.identify.evidence import curves, dominant_peaks, excess_line, lines_of, unexplained
from gammasift.identify.greedy import Source
from gammasift.identify.limits import peak_limits
from gammasift.identify.matching import LOWEST_GAMMA_KEV
from gammasift.identify.narrow_fit import NarrowFit
from gammasift.identify.scene import Scene
from gammasift.identify.verdict import judge
from gammasift.physics.forms import NATURAL_LABELS, still_forms
from gammasift.physics.labels import CATEGORY

_SURE_LINES = 4
_PEAKLESS = {"Sr-90", "Y-90", "P-32", "Tl-204", "Cf-252"}


def identification(scene: Scene, choice: Choice, with_limits: bool = True) -> Identification:
    fitted = _fitted(scene)
    verdict = judge(scene, fitted)
    is_pinned = len(choice.trial.lines_kev) >= _SURE_LINES + len(choice.trial.man_made)
    is_lost = scene.is_narrow and not is_pinned and _leaves_most_peaks(scene, fitted)
    withheld = [
        one
        for one in verdict.named
        if one.label == UNKNOWN
        or _is_in_doubt(one, choice)
        or (is_lost and len(lines_of(scene, one)) < _SURE_LINES)
    ]
    kept = [one for one in verdict.named if one not in withheld]
    man_made = {one.label for one in kept} - set(NATURAL_LABELS)
    nuclides = tuple(_nuclide(scene, one, choice, man_made) for one in kept)
    orphans = [*withheld, *verdict.rejected]
    owners = [one for one in fitted if all(one.counts is not other.counts for other in orphans)]
    left, notes = unexplained(scene, owners, orphans), []
    if is_lost and choice.rival is None:
        notes.append("can't identify most of the strong peaks; the energy scale may be wrong")
    left = left if nuclides or left else dominant_peaks(scene)
    if not nuclides and not left and scene.has_large_excess:
        left = (excess_line(scene),)
        notes.append(
            "the excess over the background has no peak to name; its densest energy is given"
        )
    return Identification(
        nuclides=nuclides,
        unexplained=left,
        natural=() if choice.rival else tuple(verdict.natural),
        detection_limits=peak_limits(scene) if with_limits and not (nuclides or left) else (),
        detector=scene.detector,
        live_s=scene.sample.spectrum.live_s,
        curves=curves(scene, owners),
        notes=tuple(notes),
    )


def _fitted(scene: Scene) -> list[Source]:
    if not scene.is_narrow:
        return broad_fit(scene).sources()
    sources = NarrowFit(scene.areas, still_forms(scene.detector.crystal)).sources()
    if scene.has_large_excess and not (
        judge(scene, sources).named or unexplained(scene, sources, ())
    ):
        sources += broad_fit(scene, _PEAKLESS).sources()[:1]
    return sources


def _leaves_most_peaks(scene: Scene, fitted: list[Source]) -> bool:
    """Then the scale or the library fails, and a line or two may match by chance."""
    peaks, left = scene.areas.peaks, unexplained(scene, fitted, ())
    strongest = np.sort(
        peaks.significance[scene.areas.scale.kev(peaks.position) > LOWEST_GAMMA_KEV]
    )[-6:]
    lost = (
        sum(line.kev > LOWEST_GAMMA_KEV and line.significance > 0.9 * strongest[0] for line in left)
        if len(strongest)
        else 0
    )
    return lost >= max(2, len(strongest) / 2)


def _is_in_doubt(source: Source, choice: Choice) -> bool:
    """A name must hold on the scale that fits best, even if that scale can't be confirmed."""
    rival = choice.rival
    if rival is None:
        return False
    is_near = abs(np.log(rival.scale.gain / choice.trial.scale.gain)) < FAR_GAIN
    if source.label in NATURAL_LABELS:
        return not (
            is_near
            and rival.labels & set(NATURAL_LABELS)
            and not rival.man_made - choice.trial.man_made
        )
    grades = [
        one
        for one in source.finding.alternatives
        if CATEGORY[one] == source.finding.category == "NuclearMaterial"
    ]
    return not (is_near and {source.label, *grades} & rival.labels)


def _nuclide(scene: Scene, source: Source, choice: Choice, named: set[str]) -> Nuclide:
    # What would take this label's place on a scale that fits about as well.
    swaps = [one.man_made - named for one in choice.near if named - one.man_made == {source.label}]
    others = [*source.finding.alternatives, *(min(one) for one in swaps if len(one) == 1)]
    return Nuclide(
        source.label,
        source.finding.category,
        float(np.sqrt(source.evidence)),
        tuple(dict.fromkeys(others)),
        lines_of(scene, source),
    )
