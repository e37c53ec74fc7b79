"""Deciding which nuclides each pass holds, and which passes are only echoes of a stronger one."""

from dataclasses import replace

import numpy as np

from gammasift.core.data import Waterfall
from gammasift.core.results import UNKNOWN, Finding
from gammasift.identify.naming import Namer, NetSpectrum
from gammasift.search.method import Candidate, overlap, plain_findings
from gammasift.search.passes import Pass
from gammasift.search.prediction import FLANK_REACH, Prediction
from gammasift.search.timescales import REACH

_STRONG_SCORE = 12.0
_AMPLE_SCORE = 60.0  # beyond it, more counts show only the templates' errors
_HIDDEN_EVIDENCE = 30.0
_HIDDEN_STEP_S, _MOST_HIDDEN_STEPS = 2.0, 60
_TAIL_MARGIN = 6.0
_SAME_PASS_S = 10.0


def candidate(waterfall: Waterfall, one: Pass, findings: tuple[Finding, ...]) -> Candidate:
    start_s, stop_s = waterfall.time_edges_s[[one.rows.start, one.rows.stop]].tolist()
    findings = findings or plain_findings(UNKNOWN)
    return Candidate(float(waterfall.times_s[one.peak_row]), start_s, stop_s, findings, one.score)


def _names(findings: tuple[Finding, ...]) -> set[str]:
    return {name for one in findings for name in (one.label, *one.alternatives)}


class Attribution:
    def __init__(
        self, waterfall: Waterfall, scales: list[Prediction], namer: Namer, least_score: float
    ) -> None:
        self._waterfall, self._scales = waterfall, scales
        self._namer, self._least_score = namer, least_score

    def candidates(self, passes: list[Pass]) -> tuple[Candidate, ...]:
        """`passes` come strongest first."""
        named: list[tuple[Pass, Candidate]] = []
        hidden: list[Candidate] = []
        for one in passes:
            findings = self._own_findings(one, named)
            if findings is None:
                continue
            found = candidate(self._waterfall, one, findings)
            for other in self._hidden_beside(one, found.findings):
                if abs(other.peak_s - found.peak_s) < _SAME_PASS_S:
                    found = replace(found, findings=found.findings + other.findings)
                elif other.score >= self._least_score:
                    hidden.append(other)
            named.append((one, found))
        kept = [found for _, found in named]
        for other in sorted(hidden, key=lambda one: -one.score):
            if not any(_repeats(other, one) for one in kept):
                kept.append(other)
        return tuple(kept)

    def _own_findings(
        self, one: Pass, stronger: list[tuple[Pass, Candidate]]
    ) -> tuple[Finding, ...] | None:
        """None if stronger passes account for this one."""
        tails = tuple(
            x for other, found in stronger if self._in_tail(one, other) for x in found.findings
        )
        explained = self._namer.explain(self.fullest(one), [finding.label for finding in tails])
        own = {found: why for found, why in explained.items() if found.label not in _names(tails)}
        # A source in the flanks spoils the filter's prediction, so the evidence is checked.
        flank_rows = FLANK_REACH * self._scales[one.scale].scale.rows_per_step
        crowded = any(
            other.reach.start - flank_rows <= one.peak_row < other.reach.stop + flank_rows
            for other, _ in stronger
        )
        if (tails or crowded) and max(own.values(), default=0) < 0.7 * self._least_score**2:
            return None
        return tuple(own)

    def fullest(self, one: Pass) -> NetSpectrum:
        """Doubt about a short run's background favours brief scales, which a sure pass outlasts."""
        own = self._scales[one.scale]
        nets = [own.net_spectrum(one.step)]
        if own.basis_doubt and _STRONG_SCORE < one.score < _AMPLE_SCORE:
            longer = self._scales[one.scale + 1 : one.scale + 3]
            nets += [x.net_spectrum(one.peak_row // x.scale.rows_per_step) for x in longer]
        first = np.maximum(nets[0].counts, 0) / (nets[0].variance + 1)

        def significance(net: NetSpectrum) -> float:
            variance = net.variance + net.variance_per_count * np.maximum(net.counts, 0)
            return float(first @ net.counts / np.sqrt(first**2 @ variance + 1e-12))

        return max(nets, key=significance)

    def _in_tail(self, weak: Pass, strong: Pass) -> bool:
        """Whether the strong source, seen again past some obstacle, could give the weak rate."""
        apart = (
            abs(weak.peak_row - strong.peak_row) / self._scales[strong.scale].scale.rows_per_step
        )
        tail = self._net_rate(strong) / (1 + (apart / 1.5) ** 2)
        return self._net_rate(weak) < _TAIL_MARGIN * tail

    def _net_rate(self, one: Pass) -> float:
        """Roughly, from score = S / sqrt(S + B), taking B as a tenth of the background."""
        scale = self._scales[one.scale]
        exposure_s, square = 2 * scale.step_s, one.score**2
        background = 0.1 * float(scale.rate.sum()) * exposure_s
        return float(square + np.sqrt(square**2 + 4 * square * background)) / 2 / exposure_s

    def _hidden_beside(self, one: Pass, findings: tuple[Finding, ...]) -> list[Candidate]:
        """Other nuclides within reach of a strong or lasting source, where they are plainest."""
        sizes = np.array([other.scale.rows_per_step for other in self._scales])
        steps_s = np.array([other.step_s for other in self._scales])
        too_fine = (steps_s < 0.75 * _HIDDEN_STEP_S) | (len(one.reach) > _MOST_HIDDEN_STEPS * sizes)
        index = min(int(too_fine.sum()), len(sizes) - 1)
        size, rows = int(sizes[index]), len(self._waterfall.live_s)
        if one.score < _STRONG_SCORE or len(one.reach) < 12 * size:
            return []
        known = [finding.label for finding in findings]
        best: dict[str, tuple[float, int, Finding]] = {}
        last_step = min(one.reach[-1] // size + REACH, (rows - 1) // size)
        for step in range(max(one.reach[0] // size - REACH, 0), last_step + 1, 2):
            explained = self._namer.explain(self._scales[index].net_spectrum(step), known)
            for finding, evidence in explained.items():
                is_new = finding.label not in _names(findings) and finding.category != "NORM"
                if is_new and evidence > best.get(finding.label, (_HIDDEN_EVIDENCE,))[0]:
                    best[finding.label] = (evidence, step, finding)
        found: list[Candidate] = []
        for evidence, step, finding in sorted(best.values(), key=lambda entry: -entry[0]):
            span = range(max(step - 2, 0) * size, min((step + 3) * size, rows))
            here = Pass(
                evidence**0.5, index, step, min(step * size + size // 2, rows - 1), span, span
            )
            other = candidate(self._waterfall, here, (finding,))
            if not any(overlap(other, earlier) for earlier in found):
                found.append(other)
        return found


def _repeats(one: Candidate, earlier: Candidate) -> bool:
    return overlap(one, earlier) and one.findings[0].label in _names(earlier.findings)
