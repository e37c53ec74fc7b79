"""Which of a fit's labels are reported, and under what name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gammasift.core.results import OWN_ACTIVITY, UNKNOWN, Finding
from gammasift.identify.evidence import lines_of, may_be_stray, unexplained
from gammasift.identify.greedy import Source
from gammasift.identify.scene import Scene
from gammasift.physics.forms import SERIES
from gammasift.physics.labels import CATEGORY, composition_bq
from gammasift.physics.nuclides import decay_table

# In chi-square. Overlapping peaks need more evidence where no background was measured.
_EVIDENCE, _EVIDENCE_ALONE, _NARROW_EVIDENCE = 20.0, 27.0, 17.0
_NATURAL_EVIDENCE, _THIRD_SERIES_EVIDENCE = 9.0, 2.0
_EVIDENCE_FOR_EACH_STRAY, _MOST_STRAYS = 3.0, 8
# Ordinary ground gives about 17, 55 and 28% of its counts in these.
_DOMINANT_SHARE = {"K-40": 0.75, "Ra-226": 0.8, "Th-232": 0.65}
_DOMINANT_EVIDENCE = 45.0
_LEAST_NATURAL_EXCESS = 0.3
_HARD_KEV, _HIGHEST_X_RAY_KEV = 150.0, 40.0
_REFINED, _REFINED_SHARE = ("DU", "RefinedU"), 0.1
_GROUND = {**SERIES, **dict.fromkeys(_REFINED, "Ra-226")}
_PLAIN_SIGNIFICANCE, _PLAIN_DISCOUNT = 10.0, 0.65


@dataclass(frozen=True)
class Verdict:
    named: list[Source]
    """Best supported first."""
    natural: list[str]
    """Series that are there only as background."""
    rejected: list[Source]
    """Man-made labels with too little evidence, whose peaks then have no owner."""


def least_evidence(scene: Scene) -> float:
    return (
        _NARROW_EVIDENCE if scene.is_narrow else _EVIDENCE if scene.background else _EVIDENCE_ALONE
    )


def judge(scene: Scene, fitted: Sequence[Source]) -> Verdict:
    sources = [one for one in fitted if one.label != OWN_ACTIVITY]
    least = least_evidence(scene)
    if scene.is_narrow:
        # Among many peaks of unknown origin, some will fall on any nuclide's lines by chance.
        strays = min(len(unexplained(scene, sources, ())), _MOST_STRAYS)
        least += _EVIDENCE_FOR_EACH_STRAY * strays
    named = [
        one
        for one in sources
        if one.label not in _GROUND
        and one.evidence > least * _discount(scene, one)
        and _shows(scene, one, sources)
    ]
    rejected = [one for one in sources if one.label not in _GROUND and one not in named]
    if scene.detector.material == "labr3" and not scene.background:
        named = [one for one in named if one.label != "La-138"]
    raised, natural = _ground(scene, sources, least)
    named += raised
    best = {one.label: one for one in sorted(named, key=lambda one: one.evidence)}
    kept = [one for one in best.values() if not any(_is_daughter(one, other) for other in named)]
    natural -= {_GROUND.get(one.label) for one in kept}
    return Verdict(sorted(kept, key=lambda one: -one.evidence), sorted(natural), rejected)


def _discount(scene: Scene, source: Source) -> float:
    """A plain peak needs some owner, unless it lies where shields send X-rays or backscatter."""
    is_plain = not scene.is_narrow and any(
        line.significance > _PLAIN_SIGNIFICANCE and not may_be_stray(line.kev)
        for line in lines_of(scene, source)
    )
    return _PLAIN_DISCOUNT if is_plain and source.label != UNKNOWN else 1.0


def _shows(scene: Scene, source: Source, sources: Sequence[Source]) -> bool:
    """A gamma line must be seen, unless the source is most of a plain excess."""
    lines = lines_of(scene, source)
    if source.label == UNKNOWN or any(line.kev > _HIGHEST_X_RAY_KEV for line in lines):
        return True
    is_first = source.evidence >= max(one.evidence for one in sources)
    return is_first and (bool(lines) or scene.has_large_excess)


def _ground(scene: Scene, sources: Sequence[Source], least: float) -> tuple[list[Source], set[str]]:
    ground = [one for one in sources if one.label in _GROUND]
    hard = {
        head: sum(one.above(_HARD_KEV) for one in ground if _GROUND[one.label] == head)
        for head in _DOMINANT_SHARE
    }
    clear = {_GROUND[one.label] for one in ground if one.evidence > _NATURAL_EVIDENCE}
    man_made = sum(one.above(_HARD_KEV) for one in sources if one.label not in _GROUND)
    raised: list[Source] = []
    natural: set[str] = set()
    for one in ground:
        series, has_lines = _GROUND[one.label], bool(lines_of(scene, one))
        # Rock that shows two of the series holds the third, and a trace of it is believed.
        is_rock = len(clear - {series}) == 2 and one.label != "Pb-210"
        if one.evidence < (_THIRD_SERIES_EVIDENCE if is_rock else _NATURAL_EVIDENCE):
            continue
        if one.label in _REFINED:
            # In rock, the lines of uranium itself give a few percent of the counts.
            is_over = one.above(_HARD_KEV) > _REFINED_SHARE * sum(hard.values())
            raised += [one] * (is_over and has_lines and one.evidence > least)
            continue
        leads = hard[series] >= _DOMINANT_SHARE[series] * sum(hard.values())
        if scene.background:
            is_raised = sum(hard.values()) > _LEAST_NATURAL_EXCESS * scene.behind(_HARD_KEV)
            stands_out = is_raised or one.evidence > 2 * least
        else:
            share = 0.5 if series == "K-40" else 0.25  # in a shield, often only potassium shows
            is_most = one.above(_HARD_KEV) > share * (scene.sample.above(_HARD_KEV) - man_made)
            stands_out = leads and has_lines and one.evidence > _DOMINANT_EVIDENCE and is_most
        if one.label == "Pb-210" and not (has_lines and one.evidence > least):
            continue
        if not stands_out:
            natural |= {series} if has_lines else set()
        elif has_lines or is_rock:  # a continuum alone could as well be a shielded source's
            raised += _by_uranium(one, leads and one.evidence > least, scene.is_narrow)
    return raised, natural


def _by_uranium(source: Source, leads: bool, is_narrow: bool) -> list[Source]:
    """All rock holds uranium. It is named only where it outweighs the rest, on its own lines."""
    if source.label != "NatU":
        return [source]
    is_told = is_narrow and not {"Ra-226", "Rn-222"} & set(source.finding.alternatives)
    alternatives = ("NatU",) if leads and not is_told else ()
    radium = replace(source, finding=Finding("Ra-226", CATEGORY["Ra-226"], alternatives))
    return [source, radium] if leads and is_told else [radium]


def _is_daughter(source: Source, parent: Source) -> bool:
    """A daughter that far outshines its parent is a source of its own. Ore lists its radium."""
    if UNKNOWN in (source.label, parent.label) or source.label in (parent.label, "Ra-226"):
        return False
    members = list(composition_bq(parent.label))
    members += [one for member in members for one in decay_table()[member]["daughters"]]
    return source.label in members and source.above(30) < 3 * parent.above(30)
