"""Files as users save them, files that ask for too much, and damaged files."""

import gzip
import re
import subprocess
import sys
import time

import h5py
import numpy as np
import pytest
import writers
from writers import lines, table

from gammasift import InputError, read
from gammasift.core.checks import MAX_CHANNELS
from gammasift.io import columns
from gammasift.pipelines.describing import describe
from gammasift.pipelines.reading import rows_of

FILES = writers.one_of_each()
TABLES = ["spectrum.csv", "channels.csv", "survey.csv", "events.csv", "competition.csv"]
TEXTS = [*TABLES, "compass.csv", "a.tka", "a.spe", "a.iec", "a.xml", "a.json", "a.rcspg", "a.n42"]
TEXTS += ["a.mca", "a.phd", "atom.txt", "a.ndjson"]


def european(text):
    return text.replace(b",", b";").replace(b".", b",")


def with_empty_rows(text):
    rows = text.splitlines(keepends=True)
    return b"".join([*rows[:3], b"," * rows[0].count(b",") + b"\n\n", *rows[3:], b"\n"])


ANY_TEXT = {
    "BOM and CRLF": lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
    "no last line end": bytes.rstrip,
    "gzip": gzip.compress,
}
ANY_TABLE = {
    "semicolons": european,
    "tabs": lambda text: european(text).replace(b";", b"\t"),
    "quotes": lambda text: re.sub(rb"[^;\n]+", rb'"\g<0>"', european(text)).replace(b";", b","),
    "padding": lambda text: text.replace(b",", b", ").replace(b"\n", b",,\r"),
    "capitals": bytes.upper,
    "title": lambda text: "Meßreihe 7, März 2024\n\n".encode("latin-1") + text,
    "empty rows": with_empty_rows,
}


@pytest.mark.parametrize(
    ("name", "change"),
    [(name, change) for name in TEXTS for change in ANY_TEXT]
    + [(name, change) for name in TABLES for change in ANY_TABLE],
)
def test_a_file_as_users_save_it_reads_as_the_clean_one(reader, monkeypatch, name, change):
    clean = describe(reader.run(FILES[name])).totals
    changed = (ANY_TEXT | ANY_TABLE)[change](FILES[name])
    assert describe(reader.run(changed)).totals == clean
    monkeypatch.setattr(columns, "_LEAST_ARROW_BYTES", 1)
    assert describe(reader.run(changed)).totals == clean


@pytest.mark.parametrize("mark", [",", "."])
@pytest.mark.parametrize("large", [False, True])
def test_thousands_separators_are_not_taken_for_decimals(reader, monkeypatch, mark, large):
    monkeypatch.setattr(columns, "_LEAST_ARROW_BYTES", 1 if large else 10**9)
    counts = [f"{count:,}".replace(",", mark) for count in 5 * writers.spectrum()]
    with pytest.raises(InputError, match=r"line 4: .* thousands separators"):
        reader.runs(table("channel;counts", range(256), counts, separator=";"))


def nested(root):
    return lines(f"<{root}>", "<a>" * 200_000, "</a>" * 200_000, f"</{root}>")


def too_much():
    entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
    zeros = '<ChannelData compressionCode="CountedZeroes">0 131000 5</ChannelData>' * 3000
    wide = f"Spectrogram: a\tChannels: {MAX_CHANNELS}\nSpectrum: {'00' * 16}\n"
    time_us, code = writers.pulses()
    yield "nested over 100", nested("RadInstrumentData")
    yield "nested over 100", nested("ResultDataFile")
    yield "nested over 100", nested("unknown")
    yield "nested too deeply", b'{"resultData":' + b"[" * 200_000
    yield (
        "defines entities",
        lines(f"<!DOCTYPE a [{entities}]><ResultDataFile>&e11;</ResultDataFile>"),
    )
    yield "runs of zeros", lines("<RadInstrumentData>", zeros, "</RadInstrumentData>")
    yield "131,072 channels", writers.npes(np.ones(MAX_CHANNELS + 1, int))
    yield "131,072 channels", table("channel,counts", [*range(99), 10**12], [5] * 100)
    yield "rows times channels", wide.encode() + b"1\t1\t1\n" * 3000
    yield "500 times its size", gzip.compress(b"<RadInstrumentData>" + b" " * (40 << 20))
    yield "line is over 1 MiB", FILES["events.csv"] + b"1" * (17 << 20)
    yield "over 30 days", table("time_ms,energy_kev", time_us * 1000, code)
    yield "over 30 days", table("", [10**15, *np.diff(time_us)], code + 0.5)
    yield "ten years", writers.spe(writers.spectrum(), times="1e12 1e12")


def test_what_passes_a_limit_is_refused_quickly(reader):
    for cause, content in too_much():
        started_s = time.process_time()
        with pytest.raises(InputError, match=cause):
            reader.everything(content)
        assert time.process_time() - started_s < 3, cause


@pytest.mark.parametrize(
    "names", [("time_s", "kev"), ("runs/run0/listmode/dt", "runs/run0/listmode/energy")]
)
def test_an_hdf5_dataset_that_was_never_written(tmp_path, names):
    with h5py.File(tmp_path / "hollow.h5", "w") as file:
        for name in names:
            file.create_dataset(name, (10**13,), np.uint16, chunks=(1024,))
    with pytest.raises(InputError, match="500 times its size"):
        next(read(tmp_path / "hollow.h5")[0].chunks())


JUNK = [b"", b"0", b"-1", b"nan", b"inf", b"1e308", b"1e-320", b"9" * 19, b"9" * 400, b"\xff" * 8]
JUNK += [
    b"\0" * 8,
    b"\n",
    b",",
    b'"',
    b"<",
    b"[]",
    b"{}",
    b"null",
    b"\xff\xff\xff\x7f",
    "²".encode(),
]


def damaged(content, rng):
    """Up to three cuts, overwrites or changed numbers, mostly near the header."""
    for _ in range(rng.integers(1, 4)):
        at = int(len(content) * rng.random() ** 3)
        junk, number = JUNK[rng.integers(len(JUNK))], re.compile(rb"[\d.]+").search(content, at)
        start, stop = number.span() if number else (at, at)
        content = [
            content[:start] + junk + content[stop:],
            content[:start] + junk + content[stop:],
            content[:at] + junk + content[at + len(junk) :],
            content[:at] + rng.bytes(1) + content[at + 1 :],
            content[:at] + content[at + rng.integers(200) :],
            content[: len(content) - at // 2 - 1],
        ][rng.integers(6)]
    return content


def outcome_of(path):
    try:
        for recording in read(path):
            describe(recording)
            if recording.calibration or not recording.raw:
                list(rows_of(recording))
    except InputError:
        return "refused"
    return "read"


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_gives_a_result_or_our_error_quickly(reader, name, capfd):
    rng = np.random.default_rng(0)
    assert outcome_of(reader.save(FILES[name])) == "read"
    started_s = time.process_time()
    outcomes = {outcome_of(reader.save(damaged(FILES[name], rng))) for _ in range(60)}
    assert "refused" in outcomes
    assert time.process_time() - started_s < 10
    assert capfd.readouterr() == ("", "")


def test_a_spectrum_loads_no_table_library(reader):
    paths = [str(reader.save(FILES[name], name)) for name in ("spectrum.csv", "a.n42", "a.xml")]
    script = "import sys, gammasift; [*map(gammasift.read, sys.argv[1:])]; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, *paths], text=True).split()
    assert "gammasift.io.files" in loaded
    assert not {"pyarrow", "h5py"} & set(loaded)
