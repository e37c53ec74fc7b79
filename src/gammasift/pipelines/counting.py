"""From a file or a recording to how much of each nuclide it holds."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from gammasift.core.arrays import Numbers
from gammasift.core.channels import DETECTOR_COLUMN
from gammasift.core.counting import CountResult, NuclideCount
from gammasift.core.data import Recording
from gammasift.core.errors import InputError, SettingError, naming_file
from gammasift.counting.activity import Calibrated, WithheldError, calibrated
from gammasift.counting.method import Counted, Measurement, Request, in_reach
from gammasift.counting.shape import Known
from gammasift.counting.targets import Target, target_named
from gammasift.io.dates import unix_seconds
from gammasift.io.options import ReadOptions
from gammasift.pipelines.batches import Input, all_results, input_name, outcomes, single_run
from gammasift.pipelines.count_options import CountOptions, parsed_amount, parsed_date
from gammasift.pipelines.preparing import Preparer, Sample
from gammasift.pipelines.scaling import scaling
from gammasift.stats.limits import Measurand

_MOST_DECAY = 30 * math.log(2)
_DEFICIT_SIGMAS = 4.0
_RATE_WITH_DEAD_TIME = 1000.0


def count_runs(source: Input, nuclides: str | Sequence[str], **options: Any) -> list[CountResult]:
    """Count nuclides in a file, a recording, a waterfall or events; one result for each run."""
    return all_results(source, Counter(nuclides, CountOptions(**options)).count, ReadOptions())


class Counter:
    """Counts any number of runs against one blank."""

    def __init__(
        self,
        nuclides: str | Sequence[str],
        options: CountOptions,
        reading: ReadOptions | None = None,
    ) -> None:
        names = [nuclides] if isinstance(nuclides, str) else nuclides
        self.targets = list({one.label: one for one in map(target_named, names)}.values())
        if not self.targets:
            raise SettingError("name a nuclide, such as --nuclide Cs-137")
        self._options, self._reading = options, reading or ReadOptions()
        self._amount = parsed_amount(options.amount)
        self._reference = parsed_date(options.reference_date, "--reference-date")
        self._counted = parsed_date(options.counted, "--counted")
        self._scaling, efficiency = scaling(options.calibration), options.loaded_efficiency()
        self._efficiency = efficiency and replace(
            efficiency, is_far=efficiency.is_far or options.far
        )
        self._method_name, self._method = options.loaded_method()
        self._members = frozenset(member for one in self.targets for member in one.members)
        fwhm_kev = efficiency.fwhm_662_kev if efficiency else None
        known = Known(options.fwhm_kev or fwhm_kev, options.fwhm_kev is not None, self._members)
        kev = np.concatenate([one.kev for one in self.targets])
        sees_detectors = DETECTOR_COLUMN in getattr(self._method, "columns", ())
        self._preparer = Preparer(self._scaling, known, kev, not sees_detectors)
        if options.background is not None:
            recording = single_run(options.background, self._reading)
            with naming_file(input_name(options.background, "the background")):
                self._preparer.set_blank(recording)

    def count_file(self, file: str) -> Iterator[CountResult | InputError]:
        return outcomes(file, self.count, self._reading)

    def count(self, recording: Recording, file: str = "") -> CountResult:
        sample = self.prepared(recording)
        found = [self._count_of(sample, one) for one in self.targets]
        notes = [f"{one.nuclide}: {note}" for one, measured in found for note in measured.notes]
        notes += [
            f"{one.nuclide}: the net count is far below zero; the background doesn't fit"
            for one, _ in found
            if one.counts.value < -_DEFICIT_SIGMAS * one.counts.sigma
        ]
        tally, live_s = sample.counted.tally, sample.counted.live_s
        is_busy = tally.total.sum() > _RATE_WITH_DEAD_TIME * live_s
        if self._efficiency and is_busy and np.isclose(live_s, np.ptp(tally.time_edges_s)):
            notes.append("the file states no dead time, which at this rate may bias an activity")
        events = sample.counted.events
        return CountResult(
            tuple(one for one, _ in found),
            self._method_name,
            float(tally.total.sum()),
            sample.counted.live_s if sample.is_timed else None,
            sample.counted.shape.fwhm_662_kev,
            sample.blank is not None,
            self._amount and self._amount[1],
            (self._reference or sample.started) if self._efficiency else None,
            (*sample.notes, *notes),
            file,
            recording.run,
            self._settings(),
            events and (lambda: _scored(sample.counted, {one.nuclide: own for one, own in found})),
        )

    def prepared(self, recording: Recording) -> Sample:
        sample = self._preparer.prepared(recording)
        return replace(sample, started=self._counted or sample.started)

    def measured(self, sample: Sample, target: Target) -> Measurement:
        risk = self._options.false_positive_risk
        target = in_reach(target, sample.counted, sample.blank)
        with threadpool_limits(1):
            return self._method(Request(sample.counted, sample.blank, target, self._members, risk))

    def _count_of(self, sample: Sample, target: Target) -> tuple[NuclideCount, Measurement]:
        known, withheld = None, None
        is_far = self._options.far or (self._efficiency and self._efficiency.is_far)
        target = target.from_afar() if is_far else target
        try:
            known = self._efficiency and calibrated(target, self._efficiency, self._options.summing)
        except WithheldError as reason:
            withheld = str(reason)
        measured = self.measured(sample, known.target if known else target)
        counts, miss_risk = measured.counts, self._options.miss_risk
        result = NuclideCount(
            target.label,
            bool(counts.value > counts.threshold),
            counts.estimate(miss_risk),
            measured.lines,
            activity_withheld=withheld,
            onset=measured.onset,
            timing=measured.timing,
            regions=measured.regions,
        )
        if known:
            try:
                activity = self._activity(sample, known, measured)
            except WithheldError as reason:
                return replace(result, activity_withheld=str(reason)), measured
            per_amount = self._amount and activity.times(1 / self._amount[0], 0).estimate(miss_risk)
            result = replace(
                result, activity_bq=activity.estimate(miss_risk), concentration=per_amount
            )
        return result, measured

    def _activity(self, sample: Sample, known: Calibrated, measured: Measurement) -> Measurand:
        if not measured.counts_per_decay:
            raise WithheldError("a network's counts are not those of the standard's peaks")
        if not sample.is_timed:
            raise WithheldError("the file has no live time")
        if self._reference and len(known.target.members) > 1:
            raise WithheldError(
                "a mixture's proportions change with time; count its nuclides apart"
            )
        factor = decay_factor(known.target, self._reference, sample.started)
        sigma = known.relative_sigma(np.array([one.kev for one in measured.lines]))
        per_count = factor / (measured.counts_per_decay * measured.decays_per_bq)
        return measured.counts.times(per_count, math.hypot(sigma, measured.exposure_sigma))

    def _settings(self) -> tuple[tuple[str, Any], ...]:
        def plain(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {str(key): one for key, one in value.items()}
            if isinstance(value, os.PathLike):
                return str(Path(value))
            return value if isinstance(value, str | float | int | None) else "given"

        options = replace(
            self._options,
            method=self._method_name,
            calibration=self._scaling.text,
            reference_date=self._reference and self._reference.isoformat(),
            counted=self._counted and self._counted.isoformat(),
        )
        return tuple((one.name, plain(getattr(options, one.name))) for one in fields(options))


def decay_factor(target: Target, then: datetime | None, counted: datetime | None) -> float:
    """The activity `then` over that at the start of the count."""
    if then is None:
        return 1.0
    if counted is None:
        raise WithheldError("the file doesn't say when it was counted; give --counted DATE")
    decays = target.decay_per_s * (unix_seconds(counted) - unix_seconds(then))
    if abs(decays) > _MOST_DECAY:
        raise WithheldError(f"the dates are over 30 half-lives of {target.label} apart")
    return math.exp(decays)


def _scored(counted: Counted, measured: Mapping[str, Measurement]) -> Iterator[dict[str, Numbers]]:
    assert counted.events
    for chunk in counted.events():
        columns = {"time_ns": chunk.time_ns, "energy_kev": chunk.energy_kev}
        for label, one in measured.items():
            columns |= {f"{label} {name}": values for name, values in one.scores(chunk).items()}
        yield columns
