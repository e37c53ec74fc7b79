"""Time to read ten million events from CSV, beside PyArrow's own time for the same file.

python benchmarks/reading.py [ROWS]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

REPEATS = 5
# Each runs in a process of its own, for its peak memory. Imports are outside the time.
TIMED = """
import sys, time, pyarrow.csv, gammasift.pipelines.reading as reading
path, separator, header = sys.argv[1:]
wall_s, cpu_s = time.perf_counter(), time.process_time()
{}
wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
status = open("/proc/self/status").read()
print(rows, wall_s, cpu_s, int(status.split("VmHWM:")[1].split()[0]) / 1024)
"""
READERS = {
    "PyArrow": "rows = pyarrow.csv.read_csv(path, "
    "pyarrow.csv.ReadOptions(autogenerate_column_names=not header), "
    "pyarrow.csv.ParseOptions(delimiter=separator)).num_rows",
    "gammasift": "(run,) = reading.read(path); "
    "rows = sum(len(chunk.time_ns) for chunk in (run.raw or run.chunks)())",
}


def layouts(rows):
    """A name, the separator, the header and the columns."""
    rng = np.random.default_rng(0)
    steps_us = rng.exponential(400, rows).astype(np.int64)
    time_us, kev = np.cumsum(steps_us), (30 + rng.exponential(300, rows)).round(2)
    codes, zeros = kev.astype(np.int64), np.zeros(rows, np.int64)
    yield "time_s,energy_kev", ",", "time_s,energy_kev", [time_us / 1e6, kev]
    yield "Competition", ",", "", [steps_us, kev]
    header = "BOARD;CHANNEL;TIMETAG;ENERGY;ENERGYSHORT;FLAGS"
    flags = pa.repeat("0x4000", rows)
    yield "CoMPASS", ";", header, [zeros, zeros + 2, time_us * 1_000_003, codes, codes // 8, flags]


def write(path, separator, header, columns):
    table = pa.table(columns, names=[str(number) for number in range(len(columns))])
    options = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style="none")
    with path.open("wb") as file:
        file.write(f"{header}\n".encode() if header else b"")
        csv.write_csv(table, file, options)


def measure(code, *arguments):
    command = [sys.executable, "-c", TIMED.format(code), *map(str, arguments)]
    return [float(word) for word in subprocess.check_output(command).split()]


def main(rows=10_000_000):
    print("| Layout | MB | Reader | Wall s | CPU s | Peak MB | Wall, against PyArrow |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events.csv")
        for name, separator, header, columns in layouts(rows):
            write(path, separator, header, columns)
            trials = [
                [measure(code, path, separator, header) for code in READERS.values()]
                for _ in range(REPEATS)
            ]
            best = np.min(trials, axis=0)
            for reader, (counted, wall_s, cpu_s, peak_mb) in zip(READERS, best, strict=True):
                assert counted == rows
                print(
                    f"| {name} | {path.stat().st_size / 1e6:.0f} | {reader} | {wall_s:.2f} | "
                    f"{cpu_s:.2f} | {peak_mb:.0f} | {wall_s / best[0, 1]:.2f} |"
                )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
