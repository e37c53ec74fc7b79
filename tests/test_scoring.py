import json

import numpy as np
import pytest
from helpers import command

from gammasift import Alarm, InputError
from gammasift.core.truth import Encounter, Truth
from gammasift.evaluate.scoring import score_runs, window_s
from gammasift.io.submission import read_submission
from gammasift.search.method import plain_findings

BACKGROUND = np.full(3600, 2500.0)


def encounter(name, start, stop):
    counts = np.zeros(3600)
    counts[start:stop] = 400
    return Encounter(f"{name}_shielding_id=0", (start + stop) / 2, 7, 10, counts)


def alarm(label, peak_s, score, length_s=0):
    return Alarm(peak_s, peak_s, peak_s + length_s, plain_findings(label), score, 0)


def test_a_window_spans_what_is_above_a_twentieth_of_the_peak():
    one = encounter("Cs-137", 100, 110)
    one.source_counts[95:100], one.source_counts[110:114] = 10, 30
    one.source_counts[200:205] = 400  # another pass of the same source, beyond 25 quiet seconds
    assert window_s(one, BACKGROUND) == (100, 114)
    assert window_s(encounter("Cs-137", 100, 500), BACKGROUND) == (220, 380)


def test_the_rules():
    encounters = (
        encounter("Cs-137", 100, 110),
        encounter("HEU-25kg", 300, 310),
        encounter("Ir-192_industrial", 500, 510),
        encounter("K-40", 700, 710),
    )
    alarms = [
        alarm("Co-60", 100, 5),  # a weaker hit is free
        alarm("Cs-137", 110, 9),  # the window's end counts
        alarm("LEU", 305, 8),  # right category
        alarm("I-131", 505, 6),  # detected only
        alarm("Tc-99m", 1000, 7, length_s=330),  # three false alarms
    ]
    card = score_runs([(Truth(0, 3600, encounters, BACKGROUND), alarms)])
    assert card.rates().tdr_tcr_tidr == (0.75, 0.5, 0.25)
    assert card.rates().false_alarms_per_hour == pytest.approx(3 / (3560 / 3600))
    assert card.rates(category="Industrial").tdr_tcr_tidr == (1, 0.5, 0.5)
    assert [card.rates(category=name).false_alarms for name in ("Medical", "NORM")] == [3, 0]
    strict = card.rates(card.threshold_for(1))
    assert (strict.false_alarms, strict.tdr_tcr_tidr) == (0, (0.5, 0.5, 0.25))


CLEAN = '"#",run_id,time,time_start,time_stop,label_1,metric_1\n0,3,1500,1000,2000,Cs-137,7.5\n'


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("7.5", "7,5"),
        CLEAN.replace('"#"', "#").replace(",", "\t"),
        "My alarms\n\n" + CLEAN.upper() + ",,,,,,\n\n# a comment\n",
        CLEAN.replace("Cs-137", " 137Cs "),
    ],
)
def test_a_submission_as_people_save_it(tmp_path, text):
    (tmp_path / "s.csv").write_text(text, encoding="utf-8", newline="")
    ((run, (one,)),) = read_submission(tmp_path / "s.csv").items()
    assert (run, one.peak_s, one.stop_s, one.label, one.score) == (3, 1.5, 2, "Cs-137", 7.5)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("1500", '"1,500"', "thousands"), ("7.5", "high", "line 2"), ("run_id", "run", "no header")],
)
def test_a_doubtful_submission_is_refused(tmp_path, old, new, cause):
    (tmp_path / "s.csv").write_text(CLEAN.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_submission(tmp_path / "s.csv")


def test_thousands_points_are_not_read_as_decimals(tmp_path):
    (tmp_path / "s.csv").write_text(CLEAN.replace(",", ";").replace("1500", "1.500"))
    with pytest.raises(InputError, match="thousands"):
        read_submission(tmp_path / "s.csv")


def test_simulate_search_and_score(tmp_path):
    data, submission = tmp_path / "drive.h5", tmp_path / "alarms.csv"
    command("simulate", data, "--runs", 6, "--duration-s", 480, "--sources-per-hour", 45)
    assert command("search", data, "--radai-csv", submission).exit_code == 0
    assert submission.read_text().startswith(
        '"#",run_id,time,time_start,time_stop,label_1,metric_1,'
    )
    scores = json.loads(command("score", submission, data, "--json").stdout)["as_submitted"]
    assert (scores["encounters"], scores["false_alarms"]) == (36, 0)
    assert scores["tidr"] >= 0.4
    assert "NuclearMaterial" in command("score", submission, data).stdout

    trained = command("search", data, "--method", "nmf", "--background", data, "--json")
    assert json.loads(trained.stdout.splitlines()[1])["method"] == "nmf"
