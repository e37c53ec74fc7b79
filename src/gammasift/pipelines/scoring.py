"""Scoring a submission against a file that holds the truth."""

import os
from pathlib import Path

from gammasift.core.errors import InputError, naming_file
from gammasift.evaluate.scoring import Scorecard, score_runs
from gammasift.io.files import is_hdf5
from gammasift.io.radai import read_truths
from gammasift.io.submission import read_submission


def score_submission(
    submission: str | os.PathLike[str], truth: str | os.PathLike[str]
) -> Scorecard:
    with naming_file(submission):
        alarms = read_submission(Path(submission))
    with naming_file(truth):
        if not is_hdf5(Path(truth)):
            raise InputError("only a file in RADAI's layout holds the truth to score with")
        runs = ((one, alarms.pop(one.run, [])) for one in read_truths(Path(truth)))
        card = score_runs(runs)
    if alarms:
        raise InputError(f"{submission}: run {min(alarms)} is not in {truth}")
    return card
