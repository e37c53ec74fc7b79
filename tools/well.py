"""The well detector over soil: each atom's decays down its chain, carried to the crystal."""

import zlib
from pathlib import Path

import calzone
import numpy as np
from geant4_common import TABLES, isotropic, simulation

from gammasift.physics.chains import BRANCHES, CHAINS
from gammasift.physics.grid import ELECTRON_MASS_KEV

_FIRST_ON_FILTER = {"U-238": "Po-218", "Th-232": "Pb-212"}
_BATCH = 250_000
_THRESHOLD_KEV, _EXACT_KEV = 10.0, 0.002
_SOIL = {
    "density": 1.6,
    "composition": {"H": 0.022, "O": 0.575, "Al": 0.085, "Si": 0.262, "Fe": 0.056},
}
_CRYSTAL = "World.Can.Crystal"
_SILICON = f"{_CRYSTAL}.Liner.Well.Silicon"
_FLOOR_CM = 7.6 - 4.1  # of the well, above the soil


def _cylinder(
    material: str, radius_cm: float, length_cm: float, z_cm: float, **more: object
) -> dict:
    shape = {"radius": radius_cm, "length": length_cm}
    return {"cylinder": shape, "material": material, "position": [0.0, 0.0, z_cm], **more}


def _geometry(place: str) -> dict:
    counted = {"role": "record_deposits"}
    inside = {"Sample": _cylinder("Soil", 0.5, 0.1, -2.0)}
    if place == "filter":
        inside = {
            "Sample": _cylinder("G4_CELLULOSE_CELLOPHANE", 0.5, 0.03, -2.035),
            "Silicon": _cylinder("G4_Si", 0.5, 0.05, -1.975, **counted),
        }
    liner = _cylinder("G4_Al", 0.6, 4.2, 1.65, Well=_cylinder("G4_AIR", 0.5, 4.1, 0.05, **inside))
    can = _cylinder(
        "G4_Al",
        15.1,
        7.7,
        3.85,
        Crystal=_cylinder("G4_Ge", 15.0, 7.5, 0.0, Liner=liner, **counted),
        Mouth=_cylinder("G4_AIR", 0.5, 0.1, 3.8),
    )
    ground = _cylinder("Soil", 50.0, 150.0, -75.0)
    world = _cylinder("G4_AIR", 50.0, 315.0, 0.0, Ground=ground, Can=can)
    return {"World": world, "materials": {"mixtures": {"Soil": _SOIL}}}


def _positions_cm(place: str, count: int, rng: np.random.Generator) -> np.ndarray:
    # Particles lie in the top 2 um of a filter.
    radius_cm, top_cm, depth_cm = {
        "soil": (50.0, 0.0, 25.0),
        "disc": (0.5, _FLOOR_CM + 0.1, 0.1),
        "filter": (0.5, _FLOOR_CM + 0.03, 2e-4),
    }[place]
    across, angle = radius_cm * np.sqrt(rng.random(count)), 2 * np.pi * rng.random(count)
    return np.c_[
        across * np.cos(angle), across * np.sin(angle), top_cm - depth_cm * rng.random(count)
    ]


class _Pool:
    """One nuclide's recorded decays."""

    def __init__(self, path: Path, photons_only: bool) -> None:
        with np.load(path) as file:
            keep = (file["code"] == 22) & (file["kev"] > 25) | (not photons_only)
            self.daughter, self.code, self.kev = (
                file["daughter"],
                file["code"][keep],
                file["kev"][keep],
            )
            self.counts = np.bincount(file["decay"][keep], minlength=len(self.daughter))
        self.firsts = np.cumsum(self.counts) - self.counts

    def particles(self, decays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each particle of these decays, its place among them and its row in the pool."""
        counts = self.counts[decays]
        owner = np.repeat(np.arange(len(decays)), counts)
        within = np.arange(len(owner)) - np.repeat(np.cumsum(counts) - counts, counts)
        return owner, self.firsts[decays][owner] + within


def _pulses(deposits: np.ndarray, atom: np.ndarray, emitted_kev: np.ndarray) -> tuple:
    """The atoms that made a pulse, its energy, and whether that is a line or continuum."""
    kev = deposits["value"] * 1000
    lost = (emitted_kev[deposits["event"]] - kev) / ELECTRON_MASS_KEV
    is_partial = np.abs(lost - np.clip(lost.round(), 0, 2)) * ELECTRON_MASS_KEV > _EXACT_KEV
    is_partial &= np.abs(kev - ELECTRON_MASS_KEV) > _EXACT_KEV
    atoms, pulse = np.unique(atom[deposits["event"]], return_inverse=True)
    total_kev, is_line = np.bincount(pulse, kev), np.bincount(pulse, is_partial) == 0
    return tuple(column[total_kev > _THRESHOLD_KEV] for column in (atoms, total_kev, is_line))


def _batch(
    engine: calzone.Simulation, pools: dict, place: str, chain: str, count: int, seed: int
) -> np.ndarray:
    """Rows of atom, member, detector, keV, and 1 for a line."""
    rng = np.random.default_rng(seed)
    position_cm, rows = _positions_cm(place, count, rng), [np.zeros((0, 5))]
    daughters = np.zeros(0, str)
    for name, pool in pools.items():
        atoms = np.arange(count)
        if name in BRANCHES:
            atoms = np.flatnonzero(daughters == name)
        decays = rng.integers(len(pool.daughter), size=len(atoms))
        daughters = pool.daughter[decays]
        owner, row = pool.particles(decays)
        if not len(row):
            continue
        primaries = calzone.particles(len(row))
        primaries["pid"], primaries["energy"] = pool.code[row], pool.kev[row] / 1000
        primaries["position"] = position_cm[atoms[owner]]
        primaries["direction"] = isotropic(rng, len(row))
        deposits = engine.run(primaries).deposits
        photon_kev = np.where(pool.code[row] == 22, pool.kev[row], -1e3)
        for detector, volume in enumerate((_CRYSTAL, _SILICON)):
            if volume in deposits and len(deposits[volume]):
                hit, kev, is_line = _pulses(deposits[volume], atoms[owner], photon_kev)
                tags = np.full((len(hit), 2), [list(CHAINS[chain]).index(name), detector])
                rows.append(np.c_[hit, tags, kev, is_line])
    return np.concatenate(rows)


def tabulate(scratch: Path, place: str, chain: str, atoms: int) -> None:
    names = list(CHAINS[chain])
    if place == "filter":
        names = names[names.index(_FIRST_ON_FILTER.get(chain, chain)) :]
        names = names[: names.index("Pb-210")] if "Pb-210" in names else names
    pools = {name: _Pool(scratch / f"{name}.npz", place == "soil") for name in names}
    # Electrons that start in the soil are not followed, and nor is their bremsstrahlung.
    physics = ("standard", 0.3) if place == "soil" else ("option4", 0.01)
    engine = simulation(_geometry(place), *physics)
    for first in range(0, atoms, _BATCH):
        if not (path := scratch / f"{place}-{chain}-{first:09}.npy").exists():
            engine.random.seed = seed = zlib.crc32(path.name.encode())
            count = min(_BATCH, atoms - first)
            rows = _batch(engine, pools, place, chain, count, seed)
            rows[:, 0] += first
            np.save(path, rows)


def pack(scratch: Path, place: str, atoms_of: dict[str, int]) -> None:
    """Lines are kept to 0.01 keV, and the continuum, which is smoothed when drawn, to 1 keV."""
    arrays = {}
    for chain, atoms in atoms_of.items():
        rows = np.concatenate(
            [np.load(one) for one in sorted(scratch.glob(f"{place}-{chain}-*.npy"))]
        )
        atom, member, detector, kev, is_line = rows[np.argsort(rows[:, 0], kind="stable")].T
        signed_kev = np.where(is_line, kev.round(2), -np.floor(kev) - 0.5)
        values, code = np.unique(signed_kev, return_inverse=True)
        starts = np.diff(atom, prepend=-1) > 0
        arrays |= {
            f"{chain}/atoms": np.array(atoms),
            f"{chain}/signed_kev": values.astype(np.float32),
            f"{chain}/code_bytes": code.astype("<u2").view(np.uint8).reshape(-1, 2).T.copy(),
            f"{chain}/tags": (member + 16 * detector + 32 * starts).astype(np.uint8),
        }
    np.savez_compressed(TABLES / f"well_{place}.npz", **arrays)
