import json

import pytest
import writers
from helpers import command

COUNTS = writers.spectrum()


def test_info_shows_what_was_understood(reader):
    done = command("info", reader.save(writers.result_xml(COUNTS, background=COUNTS)))
    assert (done.exit_code, done.stderr) == (0, "")
    for words in ("RadiaCode-102", f"{COUNTS.sum():,} counts", "256 channels", "900.0 s real"):
        assert words in done.stdout


def test_json_has_a_line_for_each_run_and_a_bad_file_costs_only_itself(reader):
    time_us, code = writers.pulses()
    events = reader.save(writers.table("time,adc", time_us, code), "events")
    spectra = reader.save(writers.npes(COUNTS, packages=2), "spectra")
    untimed = reader.save(writers.lines("counts", *COUNTS), "untimed")
    done = command("info", "--json", "--time-unit", "us", events, "missing", spectra, untimed)
    assert (done.exit_code, done.stderr) == (1, "gammasift: missing: no such file\n")
    first, _, third, last = map(json.loads, done.stdout.splitlines())
    assert (first["kind"], first["counts"], first["calibration"]) == ("events", len(code), None)
    assert first["duration_s"] == pytest.approx(time_us[-1] / 1e6)
    assert (third["run"], third["kind"], third["live_s"]) == (1, "spectrum", 300)
    assert (last["duration_s"], last["energy_range_kev"]) == (None, None)


def test_a_files_text_cannot_drive_the_terminal(reader):
    content = writers.npes(COUNTS).replace(b"Pocket", rb"\u001b[2J\ud800\n")
    assert r"\x1b[2J\ud800\n" in command("info", reader.save(content)).stdout


def test_a_bad_option_is_misuse(reader):
    assert command("info", "--time-unit", "fortnight", reader.save(b"1")).exit_code == 2
