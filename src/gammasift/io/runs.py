"""Sorting a file's samples into runs and a background."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from gammasift.core.checks import require
from gammasift.core.data import Recording
from gammasift.core.errors import InputError
from gammasift.io.limits import MAX_RUNS
from gammasift.io.samples import BACKGROUND, FOREGROUND, Sample
from gammasift.io.series import LEAST_CHANNELS, assemble, by_number, clock_and_length_s

_LONGEST_SLICE_S = 10.0  # nobody files spectra this short as measurements of their own
_LEAST_SERIES = 6


def numbered(recordings: Iterable[Recording]) -> list[Recording]:
    return [replace(recording, run=run) for run, recording in enumerate(recordings)]


def runs_of(
    samples: Sequence[Sample],
    file_format: str,
    description: str = "",
    notes: Sequence[str] = (),
    *,
    often_series: bool = False,
) -> list[Recording]:
    """`often_series` is for formats in which many records are a survey unless they lie apart."""
    require(samples, "the file holds no spectra")
    kinds = {sample.kind for sample in samples}
    kind = next(kind for kind in (FOREGROUND, BACKGROUND, samples[0].kind) if kind in kinds)
    main = [sample for sample in samples if sample.kind == kind]
    is_series = _is_series(by_number(main), often_series)
    if is_series:
        main = _moving(samples, kind)
    taken = set(map(id, main))
    stored = [sample for sample in samples if id(sample) not in taken]
    all_notes = list(notes)
    background = _background(stored, main, is_series, all_notes)
    fields = {"format": file_format, "description": description}
    background = background and replace(background, format=file_format, description=description)
    parts = [one for part in ([main] if is_series else by_number(main)) for one in _summable(part)]
    require(len(parts) <= MAX_RUNS, f"the file holds over {MAX_RUNS:,} separate spectra")
    # Files of many records keep empty slots.
    parts = [part for part in parts if any(one.counts.any() for one in part)] or parts[:1]
    return numbered(assemble(part, all_notes, background=background, **fields) for part in parts)


def _is_series(groups: Sequence[Sequence[Sample]], often_series: bool) -> bool:
    clock_s, real_s = clock_and_length_s(groups)
    typical_s = float(np.median(real_s))
    if len(groups) < _LEAST_SERIES:
        return len(groups) > 1 and 0 < typical_s <= _LONGEST_SLICE_S
    pauses_s = np.diff(clock_s) - real_s[:-1]
    joins = ~(pauses_s > typical_s / 2) if often_series else np.abs(pauses_s) < typical_s / 10
    return 0 < typical_s <= _LONGEST_SLICE_S or bool(joins.mean() > 0.5)


def _moving(samples: Sequence[Sample], kind: str) -> list[Sample]:
    """A stored background is no part of the run, but portals class short lead-in samples so."""
    longest_s = 1.5 * float(np.median([one.real_s for one in samples if one.kind == kind]))
    return [
        one
        for one in samples
        if (one.real_s <= longest_s if one.kind == BACKGROUND else one.kind == kind)
    ]


def _background(
    stored: Sequence[Sample], main: Sequence[Sample], is_series: bool, notes: list[str]
) -> Recording | None:
    """The longest stored background. One without a scale shares that of its detector."""
    groups = by_number([one for one in stored if one.kind == BACKGROUND])
    longest = groups[int(clock_and_length_s(groups)[1].argmax())] if groups else []
    left = Counter(one.kind.lower() for one in stored if is_series or one not in longest)
    notes.extend(f"not in the run: {count} stored {kind} record(s)" for kind, count in left.items())
    if not longest:
        return None
    scales = {(one.detector, len(one.counts)): one.calibration for one in main}
    scaled = [
        replace(one, calibration=one.calibration or scales.get((one.detector, len(one.counts))))
        for one in longest
    ]
    try:
        return assemble(scaled, [])
    except InputError as error:
        notes.append(f"the stored background can't be used: {error}")
        return None


def _summable(samples: Sequence[Sample]) -> list[list[Sample]]:
    """Detectors without scales can't be summed, since their gains may differ: each is a run."""
    spectra = [one for one in samples if len(one.counts) >= LEAST_CHANNELS]
    names = dict.fromkeys(one.detector for one in spectra)
    if len(names) < 2 or any(one.calibration for one in spectra):
        return [list(samples)]
    parts: dict[str, list[Sample]] = {name: [] for name in names}
    for sample in samples:
        parts.get(sample.detector, parts[spectra[0].detector]).append(sample)
    return list(parts.values())
