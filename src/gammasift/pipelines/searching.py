"""From a file or a recording to search results."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import cast

import numpy as np
from threadpoolctl import threadpool_limits

from gammasift.binning.rows import join
from gammasift.core.data import Recording, Track, Waterfall
from gammasift.core.detector import Detector
from gammasift.core.errors import InputError, SettingError, naming_file
from gammasift.core.results import Alarm, Gap, SearchResult
from gammasift.io.options import ReadOptions
from gammasift.models.model import Model
from gammasift.physics.labels import library_weights
from gammasift.physics.response import detector_named
from gammasift.pipelines.batches import Input, all_results, outcomes
from gammasift.pipelines.reading import read_with, rows_of
from gammasift.pipelines.scaling import CalibrationOption, found_scale, scaling
from gammasift.search.baselines import WindowMethod
from gammasift.search.false_alarms import FalseAlarmCurve
from gammasift.search.method import Method, Setup
from gammasift.search.neutrons import neutron_alarms
from gammasift.search.registry import DEFAULT_METHOD, LEARNED, curve_of, new_method
from gammasift.search.stream import LEAST_ROWS, Block, SearchStream, with_extras

_NEUTRON_SHARE = 0.1  # of the false alarms allowed
_MOST_TRAINING_RUNS, _MOST_TRAINING_S = 10, 4000.0
_NOTED_GAIN_ERROR = 0.02
_FIX_REACH_S = 30.0


@dataclass(frozen=True)
class SearchSettings:
    false_alarms_per_hour: float = 0.125
    method: str | None = None
    """By default the model's own, or with no model the default method."""
    library: str = "all"
    detector: str | None = None
    background: str | None = None
    """A source-free file for a baseline method to learn from, or to find the scale in."""
    calibration: str | None = None
    model: str | None = None

    def __post_init__(self) -> None:
        if self.given_model and not self.given_model.card.method == self.method_name in LEARNED:
            held = self.given_model.card.method
            raise SettingError(
                f"{self.model} holds a model for {held!r}, not for {self.method or 'search'}"
            )
        self.new_method("")
        library_weights(self.library)
        is_auto = scaling(self.calibration).is_auto
        if self.background is not None and not (self.trains or is_auto):
            raise SettingError(
                f"{self.method_name} takes a background only with --calibration auto"
            )
        self.curve().score_at(self.false_alarms_per_hour)

    @cached_property
    def given_detector(self) -> Detector | None:
        return detector_named(self.detector) if self.detector else None

    @cached_property
    def given_model(self) -> Model | None:
        return None if self.model is None else Model(Path(self.model))

    @property
    def method_name(self) -> str:
        if self.method is not None:
            return self.method
        return self.given_model.card.method if self.given_model else DEFAULT_METHOD

    @property
    def trains(self) -> bool:
        return isinstance(self.new_method(""), WindowMethod) and self.background is not None

    def new_method(self, description: str) -> Method:
        setup = Setup(self.library, self.given_detector, description)
        return new_method(self.method_name, setup, self.given_model)

    def curve(self) -> FalseAlarmCurve:
        return curve_of(self.method_name, self.library, self.given_model, self.trains)


def search_runs(
    source: Input,
    *,
    false_alarms_per_hour: float = 0.125,
    method: str | None = None,
    library: str = "all",
    detector: str | None = None,
    background: str | os.PathLike[str] | None = None,
    calibration: CalibrationOption = None,
    model: str | os.PathLike[str] | None = None,
) -> list[SearchResult]:
    """Search a file, a recording, a waterfall or events, and return one result for each run."""
    background_file, folder = (
        None if one is None else os.fspath(one) for one in (background, model)
    )
    scale = scaling(calibration).text
    settings = SearchSettings(
        false_alarms_per_hour, method, library, detector, background_file, scale, folder
    )
    return all_results(source, Searcher(settings).search, ReadOptions())


class Searcher:
    """Searches any number of runs with one set of settings."""

    def __init__(self, settings: SearchSettings, reading: ReadOptions | None = None) -> None:
        self._settings, self._reading = settings, reading or ReadOptions()
        self._scaling = scaling(settings.calibration)
        self._trained: Method | None = None
        self._background: Recording | None = None
        if settings.background is not None:
            recordings = read_with(settings.background, self._reading)
            with naming_file(settings.background):
                if settings.trains:
                    scaled = [self._scaled(one) for one in recordings[:_MOST_TRAINING_RUNS]]
                    self._trained = _trained_method(settings, scaled)
            self._background = recordings[0]

    def search_file(self, file: str) -> Iterator[SearchResult | InputError]:
        return outcomes(file, self.search, self._reading)

    def _scaled(self, recording: Recording) -> Recording:
        if not self._scaling.finds_scale_of(recording):
            return self._scaling.applied(recording)
        with threadpool_limits(1):
            return found_scale(recording, self._background, self._settings.given_detector)

    def search(self, recording: Recording, file: str = "") -> SearchResult:
        recording = self._scaled(recording)
        settings = self._settings
        method = self._trained or settings.new_method(recording.description)
        neutron_rate = _NEUTRON_SHARE * settings.false_alarms_per_hour * bool(recording.neutrons)
        curve = settings.curve()
        gamma_rate = max(settings.false_alarms_per_hour - neutron_rate, curve.lowest_rate)
        stream = SearchStream(method, curve, gamma_rate)
        # The matrices are small: more threads would only spin.
        with threadpool_limits(1):
            blocks = [block for rows in rows_of(recording) for block in stream.push(rows)]
            blocks += stream.finish()
        extras = neutron_alarms(recording.neutrons, neutron_rate) if recording.neutrons else []
        return _result(recording, file, settings, blocks, extras)


def _trained_method(settings: SearchSettings, recordings: Sequence[Recording]) -> Method:
    method = cast("WindowMethod", settings.new_method(recordings[0].description))

    def first_hour(recording: Recording) -> Waterfall:
        return join(
            list(
                takewhile(lambda rows: rows.time_edges_s[0] < _MOST_TRAINING_S, rows_of(recording))
            )
        )

    with threadpool_limits(1):
        method.train(first_hour(recording) for recording in recordings)
    return method


def _result(
    recording: Recording,
    file: str,
    settings: SearchSettings,
    blocks: Sequence[Block],
    extras: Iterable[Alarm],
) -> SearchResult:
    searched = [block for block in blocks if block.scan]
    if not searched:
        raise InputError(
            f"run {recording.run} is too short to search: it needs {LEAST_ROWS} spectra in a row, "
            "or 3 s of events"
        )
    everywhere = set.intersection(*({one.label for one in block.steady} for block in searched))
    alarms = [alarm for block in blocks for alarm in block.alarms]
    # What lasts for hours but not for the whole run is an alarm.
    alarms += [
        lasting for block in searched for lasting in block.steady if lasting.label not in everywhere
    ]
    longest = max(searched, key=lambda block: block.stop_s - block.start_s)
    assert longest.scan is not None
    notes = [*recording.notes, *longest.scan.notes]
    if recording.neutrons:
        rate = recording.neutrons.counts.sum() / max(recording.neutrons.live_s.sum(), 1e-9)
        notes.append(f"neutrons averaged {rate:.2f}/s; only a rise above that can raise an alarm")
    if abs(longest.scan.gain - 1) > _NOTED_GAIN_ERROR:
        off = f"{longest.scan.gain - 1:+.1%}"
        notes.append(f"the natural lines put the energy scale {off} off, and it was corrected")
    origin_s = blocks[0].start_s
    return SearchResult(
        file=file,
        run=recording.run,
        method=settings.method_name,
        settings={key: value for key, value in asdict(settings).items() if key != "method"},
        duration_s=blocks[-1].stop_s - origin_s,
        alarms=tuple(
            _located(alarm, recording.track, origin_s) for alarm in with_extras(alarms, extras)
        ),
        throughout=tuple(one.findings[0] for one in longest.steady if one.label in everywhere),
        gaps=_joined([gap for block in blocks for gap in block.gaps], origin_s),
        detection_limits=longest.scan.detection_limits,
        detector=longest.scan.detector,
        background_counts_per_s=longest.scan.background_counts_per_s,
        notes=tuple(notes),
    )


def _located(alarm: Alarm, track: Track | None, origin_s: float) -> Alarm:
    if track is not None:
        nearest = int(np.abs(track.times_s - alarm.peak_s).argmin())
        if abs(track.times_s[nearest] - alarm.peak_s) <= _FIX_REACH_S:
            latitude, longitude = track.latitude_deg[nearest], track.longitude_deg[nearest]
            alarm = replace(alarm, latitude_deg=float(latitude), longitude_deg=float(longitude))
    peak_s, start_s, stop_s = (t - origin_s for t in (alarm.peak_s, alarm.start_s, alarm.stop_s))
    return replace(alarm, peak_s=peak_s, start_s=start_s, stop_s=stop_s)


def _joined(gaps: Iterable[Gap], origin_s: float) -> tuple[Gap, ...]:
    joined: list[Gap] = []
    for gap in gaps:
        start_s = gap.start_s - origin_s
        if joined and joined[-1].cause == gap.cause and joined[-1].stop_s >= start_s:
            start_s = joined.pop().start_s
        joined.append(Gap(start_s, gap.stop_s - origin_s, gap.cause))
    return tuple(joined)
