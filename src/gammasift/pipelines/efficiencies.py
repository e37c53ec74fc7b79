"""From counts of certified standards to an efficiency."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gammasift.core.counting import Efficiency, Standard, StandardLine
from gammasift.core.errors import InputError, SettingError, naming_file
from gammasift.counting.activity import WithheldError
from gammasift.counting.method import Measurement
from gammasift.counting.tags import DELAYED, PROMPT
from gammasift.counting.targets import Target, nuclide_label
from gammasift.io.options import ReadOptions
from gammasift.pipelines.batches import Input, input_name, runs_of
from gammasift.pipelines.count_options import CountOptions, Date, parsed_date
from gammasift.pipelines.counting import Counter, decay_factor
from gammasift.pipelines.preparing import Sample
from gammasift.pipelines.scaling import CalibrationOption

_LEAST_SIGMAS = 8.0


def fit_efficiency(
    files: Sequence[Input],
    activities_bq: Mapping[str, float],
    *,
    uncertainty_percent: float,
    certified: Date,
    counted: Date = None,
    far: bool = False,
    background: Input | None = None,
    calibration: CalibrationOption = None,
    reading: ReadOptions | None = None,
) -> Efficiency:
    """Each nuclide is taken from the file in which it stands out most."""
    activities = {nuclide_label(name): bq for name, bq in activities_bq.items()}
    then = parsed_date(certified, "--certified")
    if not (files and then and 0 < uncertainty_percent <= 50):
        raise SettingError("give a file, --certified DATE, and --uncertainty-percent from 0 to 50")
    if len(activities) < len(activities_bq) or not all(0 < bq < 1e15 for bq in activities.values()):
        raise SettingError("give each nuclide's activity once, in becquerels")
    options = CountOptions(background, calibration=calibration, far=far, counted=counted)
    counter, samples = Counter(list(activities), options, reading), []
    for source in files:
        runs = runs_of(source, reading or ReadOptions())
        with naming_file(input_name(source, "the standard")):
            samples += [counter.prepared(one) for one in runs]
    standards = []
    for target in counter.targets:
        own = target.from_afar() if far else target
        trials = [(one, counter.measured(one, own)) for one in samples]
        sample, measured = max(
            trials, key=lambda one: one[1].counts.value / one[1].counts.threshold
        )
        try:
            bq = activities[target.label] / decay_factor(target, then, sample.started)
        except WithheldError as reason:
            raise InputError(str(reason)) from None
        lines = _lines(target, sample, measured, bq)
        standards.append(Standard(target.label, lines, _coincident_share(counter, sample, own)))
    fwhm_kev = float(np.median([one.counted.shape.fwhm_662_kev for one in samples]))
    return Efficiency(tuple(standards), uncertainty_percent / 100, far, round(fwhm_kev, 3))


def _lines(
    target: Target, sample: Sample, measured: Measurement, bq: float
) -> tuple[StandardLine, ...]:
    decays = bq * measured.decays_per_bq
    lines = tuple(
        StandardLine(one.kev, one.net_counts / decays, one.sigma / decays)
        for one in measured.lines
        if one.net_counts > _LEAST_SIGMAS * one.sigma
    )
    if not sample.is_timed or measured.onset:
        raise InputError(
            f"the count of {target.label} has no live time, or began before it was in place"
        )
    if not lines:
        raise InputError(f"no line of {target.label} stands out in the standards; count for longer")
    if sum(one.counts_per_decay for one in lines) > 1.1 * max(target.photons.sum(), 1):
        raise InputError(
            f"{target.label} gives more counts than decays; check that its activity is in Bq"
        )
    return lines


def _coincident_share(counter: Counter, sample: Sample, target: Target) -> float | None:
    tally = sample.counted.tally
    if tally.counts.shape[1] == 1:
        return None

    def net_counts(tags: list[int]) -> float:
        own = replace(tally, counts=tally.counts[:, tags].sum(axis=1, keepdims=True))
        only = replace(sample, counted=replace(sample.counted, tally=own), blank=None)
        return max(counter.measured(only, target).counts.value, 0.0)

    rest = [tag for tag in range(tally.counts.shape[1]) if tag not in (PROMPT, DELAYED)]
    prompt = net_counts([PROMPT])
    return prompt / (prompt + net_counts(rest) + 1e-9)
