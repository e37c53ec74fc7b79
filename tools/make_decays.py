"""Regenerate the well's decay library and the cascade table. See docs/physics.md for the set-up."""

import argparse
import multiprocessing
import os
from pathlib import Path

# The soil's atoms are in the ratio of their activities, so that all its parts are equally smooth.
WELL_ATOMS = {
    "soil": {"K-40": 200_000_000, "U-238": 17_500_000, "Th-232": 15_000_000, "U-235": 800_000},
    "disc": {"Cs-134": 250_000, "Cs-137": 250_000, "K-40": 40_000}
    | dict.fromkeys(("U-238", "Th-232", "U-235"), 4_000),
    "filter": {"Cs-134": 60_000, "Cs-137": 60_000, "U-238": 100_000, "Th-232": 50_000},
}
_DATA = {
    "G4LEDATA": "EMLOW8.8",
    "G4ENSDFSTATEDATA": "ENSDFSTATE3.0",
    "G4LEVELGAMMADATA": "PhotonEvaporation6.1.2",
    "G4RADIOACTIVEDATA": "RadioactiveDecay6.1.2",
}


# Each library brings its own Geant4, which reads its data on import: they can't share a process.
def _emit(prefix: Path, scratch: Path, part: int, parts: int) -> None:
    data = prefix / "share" / "Geant4" / "data"
    os.environ["GEANT4_DATA_DIR"] = str(data)
    os.environ.update({name: str(data / folder) for name, folder in _DATA.items()})
    from emissions import record_decays

    record_decays(data, scratch, part, parts)


def _transport(prefix: Path, scratch: Path, place: str, chain: str) -> None:
    from geant4_common import link_data
    from well import tabulate

    link_data(prefix, scratch / f"links-{place}-{chain}")
    tabulate(scratch, place, chain, WELL_ATOMS[place][chain])


def _pack(scratch: Path) -> None:
    from cascades import tabulate
    from well import pack

    tabulate(scratch)
    for place in WELL_ATOMS:
        pack(scratch, place, WELL_ATOMS[place])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conda_prefix", type=Path, help="environment that holds Geant4's data")
    parser.add_argument("scratch", type=Path, help="keeps finished parts, so that a run resumes")
    arguments = parser.parse_args()
    folders, cores = (arguments.conda_prefix, arguments.scratch), os.cpu_count() or 1
    with multiprocessing.Pool(cores, maxtasksperchild=1) as pool:
        pool.starmap(_emit, [(*folders, part, cores) for part in range(cores)], chunksize=1)
        parts = [(*folders, place, chain) for place in WELL_ATOMS for chain in WELL_ATOMS[place]]
        pool.starmap(_transport, parts, chunksize=1)
        pool.apply(_pack, (arguments.scratch,))


if __name__ == "__main__":
    main()
