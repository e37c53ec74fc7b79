import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import channels, command, n42, place, survey


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("surveys")
    for name, placements in {"source.n42": [place("Cs-137", 40, 20)], "quiet.n42": []}.items():
        counts = channels(survey(*placements, duration_s=80, row_s=1))
        (path / name).write_bytes(n42({"A": (counts, 6)}))
    return path


def test_json_has_a_line_for_each_input_and_a_bad_one_stops_nothing(folder):
    done = command("search", *(folder / n for n in ("source.n42", "lost", "quiet.n42")), "--json")
    source, quiet = map(json.loads, done.stdout.splitlines())
    assert done.exit_code == 1
    assert (source["file"], source["run"], source["duration_s"]) == (
        str(folder / "source.n42"),
        0,
        80,
    )
    assert {"version", "method", "settings", "throughout", "gaps"} <= set(source)
    (alarm,) = source["alarms"]
    assert (alarm["label"], alarm["category"], alarm["nuclides"]) == (
        "Cs-137",
        "Industrial",
        ["Cs-137"],
    )
    assert alarm["start_s"] < alarm["peak_s"] < alarm["stop_s"]
    assert (quiet["alarms"], len(quiet["detection_limits"])) == ([], 24)


def test_no_alarm_is_never_called_safe(folder):
    done = command("search", folder / "quiet.n42")
    assert done.exit_code == 0
    assert re.search(r"Cs-137 \d+", done.stdout)
    assert not re.search("safe|clear", done.stdout.lower())


def test_misuse_exits_2(folder):
    done = command("search", folder / "quiet.n42", "--method", "magic")
    assert done.exit_code == 2
    assert "choose from hybrid" in done.stderr


def test_an_output_never_replaces_an_input_or_an_earlier_result_on_failure(folder, tmp_path):
    before = (folder / "quiet.n42").read_bytes()
    assert (
        command("search", folder / "quiet.n42", "--radai-csv", folder / "quiet.n42").exit_code == 2
    )
    assert (folder / "quiet.n42").read_bytes() == before
    (tmp_path / "old.csv").write_text("kept")
    assert command("search", folder / "lost", "--radai-csv", tmp_path / "old.csv").exit_code == 1
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old.csv", "kept")]


def test_a_files_name_stays_text():
    assert command("search", "a\x1b[2J\nb").stderr == "gammasift: a\\x1b[2J\\nb: no such file\n"


def test_the_demo_prints_what_the_readme_shows(tmp_path, monkeypatch):
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    printed = command("demo").stdout
    assert (tmp_path / "gammasift-demo.png").read_bytes().startswith(b"\x89PNG")
    rows = re.findall(r"^  (\S+) +[\d.]+ s +[\d.]+ +(\S+)", printed, re.MULTILINE)
    assert rows == [(label, label) for label in ("Cs-137", "Tc-99m", "HEU", "Co-60")]
    assert rows == re.findall(r"^  (\S+) +[\d.]+ s +[\d.]+ +(\S+)", readme, re.MULTILINE)


def test_the_api_examples_run(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    command("simulate", "drive.h5", "--duration-s", 200, "--sources-per-hour", 54)
    command("search", "drive.h5", "--radai-csv", "alarms.csv")
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, {})
        assert capsys.readouterr().out


def test_help_loads_nothing_heavy():
    code = "import sys, gammasift.cli.main; print({'numpy', 'h5py'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
