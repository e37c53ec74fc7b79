"""Checking the steady sources that a search proposes, with the fit that `identify` uses."""

from collections.abc import Collection

from gammasift.core.errors import InputError
from gammasift.core.results import Finding
from gammasift.identify.analysis import identification
from gammasift.identify.setting import Question, settle
from gammasift.identify.spectrum import Spectrum


def confirmed_steady(
    proposed: dict[Finding, float], spectrum: Spectrum, library: Collection[str]
) -> dict[Finding, float]:
    """The names that `identify` gives, if it gives any; a detection is never taken back."""
    try:
        result = identification(*settle(Question(spectrum)), with_limits=False)
    except InputError:
        return proposed
    if not result.nuclides or not set(result.labels) <= set(library):
        return proposed
    scores = {finding.label: score for finding, score in proposed.items()}
    return {
        Finding(one.label, one.category, tuple(x for x in one.alternatives if x in library)): max(
            one.score, scores.get(one.label, 0)
        )
        for one in result.nuclides
    }
