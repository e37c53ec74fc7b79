"""Running a job on every run of an input."""

import os
from collections.abc import Callable, Iterator
from typing import TypeVar

from gammasift.core.data import Events, Recording, Waterfall
from gammasift.core.errors import InputError, naming_file
from gammasift.io.options import ReadOptions
from gammasift.pipelines.reading import read_with

Input = str | os.PathLike[str] | Recording | Waterfall | Events
Result = TypeVar("Result")
Job = Callable[[Recording, str], Result]


def as_recording(data: Recording | Waterfall | Events) -> Recording:
    if isinstance(data, Waterfall):
        return Recording(lambda: iter([data]))
    if isinstance(data, Events):
        return Recording(lambda: iter([data]))
    return data


def runs_of(source: Input, reading: ReadOptions) -> list[Recording]:
    if isinstance(source, str | os.PathLike):
        return read_with(source, reading)
    return [as_recording(source)]


def single_run(source: Input, reading: ReadOptions) -> Recording:
    """For a background."""
    recording, *others = runs_of(source, reading)
    if others:
        raise InputError(f"{input_name(source, '')}: a background must be a single run")
    return recording


def input_name(source: Input, otherwise: str) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else otherwise


def outcomes(file: str, job: Job[Result], reading: ReadOptions) -> Iterator[Result | InputError]:
    """A run that fails yields its error, and costs only itself."""
    try:
        recordings = read_with(file, reading)
    except InputError as error:
        yield error
        return
    for recording in recordings:
        try:
            with naming_file(file):
                result = job(recording, file)
        except InputError as error:
            yield error
        else:
            yield result


def all_results(source: Input, job: Job[Result], reading: ReadOptions) -> list[Result]:
    """The first failure is raised."""
    if not isinstance(source, str | os.PathLike):
        return [job(as_recording(source), "")]
    results = []
    for outcome in outcomes(os.fspath(source), job, reading):
        if isinstance(outcome, InputError):
            raise outcome
        results.append(outcome)
    return results
