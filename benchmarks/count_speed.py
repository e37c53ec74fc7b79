"""CPU time and peak memory of `gammasift count`, beside only reading or only binning the input.

Needs a POSIX system and 2 GB of disk. Run: python benchmarks/count_speed.py [SPECTRUM...]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from speed import GAMMASIFT, measure

BOTH = ["--nuclide", "Cs-134", "--nuclide", "Cs-137"]
API = "import sys, gammasift; results = gammasift.count_runs(sys.argv[1], ['Cs-134', 'Cs-137'])"
SCORE = API + "\nfor chunk in results[0].scored_events(): pass"
READ = """import sys, h5py, numpy
events = h5py.File(sys.argv[1])["events"]
for first in range(0, len(events["time_ns"]), 1 << 20):
    time_ns, kev = (events[name][first : first + (1 << 20)] for name in ("time_ns", "energy_kev"))
"""
HISTOGRAM = READ + "    numpy.histogram(kev, 20_000, (0, 4000))"
FILES = {
    "Soil, 10 minutes": "--duration-s 600",
    "Soil, 15 hours": "--duration-s 54400",
    "Filter with two detectors": "--duration-s 86400 --soil-share 0.15 --radon-bq 500 --silicon",
}


def main():
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    print("| Whole process | CPU s | Peak MB |\n|---|---|---|")
    for path in sys.argv[1:]:
        measure(f"`count {Path(path).name}`", *GAMMASIFT, "count", path, *BOTH)
    with tempfile.TemporaryDirectory() as folder:
        for number, (name, options) in enumerate(FILES.items()):
            path = str(Path(folder, f"{number}.h5"))
            simulate = [*GAMMASIFT, "simulate", path, "--well", "--cs137-bq", "1", *options.split()]
            events = subprocess.check_output(simulate, text=True).split()[1]
            measure(f"{name}, {events} events: `count`", *GAMMASIFT, "count", path, *BOTH)
            scripts = {"`count_runs`": API, "and every score": SCORE, "only reading": READ}
            for what, script in (scripts | {"only `histogram`": HISTOGRAM}).items():
                measure(f"The same: {what}", sys.executable, "-c", script, path)


if __name__ == "__main__":
    main()
