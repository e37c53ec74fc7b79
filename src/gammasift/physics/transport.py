"""Photon fields, and passing them through the Geant4 tables of shields, air and crystals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from gammasift.core.arrays import Flags, Floats, Ints
from gammasift.physics.grid import FINE_KEV, LOWEST_KEV, NODES_KEV, split_between_nodes
from gammasift.physics.nuclides import TABLES

_NEGLIGIBLE_SHARE = 1e-6


@dataclass(frozen=True, eq=False)
class Fields:
    """Several photon spectra. Lines keep their exact energy; `line_owner` says whose each is."""

    line_owner: Ints
    line_kev: Floats
    line_photons: Floats
    continuum: Floats
    """[spectrum, node]"""

    def __len__(self) -> int:
        return len(self.continuum)

    def totals(self) -> Floats:
        lines = np.bincount(self.line_owner, self.line_photons, len(self))
        return np.asarray(self.continuum.sum(axis=1) + lines)

    def on_nodes(self) -> Floats:
        """Lines and continuum together, as [spectrum, node]."""
        below, share = split_between_nodes(self.line_kev)
        cell, size = self.line_owner * len(NODES_KEV) + below, self.continuum.size
        lines = np.bincount(cell, self.line_photons * (1 - share), size)
        lines += np.bincount(cell + 1, self.line_photons * share, size)
        return self.continuum + lines.reshape(self.continuum.shape)


def one_field(lines: Floats, continuum: Floats | None = None) -> Fields:
    """`lines` has rows of (keV, photons)."""
    continuum = np.zeros(len(NODES_KEV)) if continuum is None else continuum
    return Fields(np.zeros(len(lines), np.int64), lines[:, 0], lines[:, 1], continuum[None])


def stack(parts: Sequence[Fields]) -> Fields:
    firsts = np.cumsum([0, *map(len, parts[:-1])])
    return Fields(
        np.concatenate([part.line_owner + at for part, at in zip(parts, firsts, strict=True)]),
        np.concatenate([part.line_kev for part in parts]),
        np.concatenate([part.line_photons for part in parts]),
        np.concatenate([part.continuum for part in parts]),
    )


def select(fields: Fields, keep: Flags) -> Fields:
    kept = keep[fields.line_owner]
    owner = (np.cumsum(keep) - 1)[fields.line_owner[kept]]
    return Fields(owner, fields.line_kev[kept], fields.line_photons[kept], fields.continuum[keep])


def picked(fields: Fields, which: Sequence[int]) -> Fields:
    """A few of the fields, in the order given."""
    owner, line = np.nonzero(np.array(which, int)[:, None] == fields.line_owner)
    continuum = fields.continuum[list(which)]
    return Fields(owner, fields.line_kev[line], fields.line_photons[line], continuum)


@dataclass(frozen=True, eq=False)
class Kernel:
    """What comes out for each photon that goes in."""

    direct: Floats
    """Share that keeps its energy, on the fine grid. For a crystal, the peak efficiency."""
    scatter: Floats
    """[node in, node out]"""
    line_kev: Floats
    line_yield: Floats
    """Fluorescence and annihilation lines, as [line, node in]."""
    escape_kev: Floats
    escape_yield: Floats
    """Peaks that lie `escape_kev` below the incoming energy, as [peak, node in]."""


@cache
def kernel(name: str) -> Kernel:
    with np.load(TABLES / f"{name}.npz") as table:
        scatter = (table["scatter_root"] / 255.0) ** 2 * table["scatter_scale"][:, None]
        lines = (table[key] for key in ("line_kev", "line_yield", "escape_kev", "escape_yield"))
        return Kernel(table["direct"].astype(np.float64), scatter, *lines)


@cache
def _escape_matrix(name: str) -> Floats:
    """Node to node, for the part of a continuum that loses a fixed energy."""
    table = kernel(name)
    matrix = np.zeros_like(table.scatter)
    nodes = np.arange(len(NODES_KEV))
    for loss_kev, yields in zip(table.escape_kev, table.escape_yield, strict=True):
        below, share = split_between_nodes(np.maximum(NODES_KEV - loss_kev, LOWEST_KEV))
        matrix[nodes, below] += yields * (1 - share)
        matrix[nodes, below + 1] += yields * share
    return matrix


def through(fields: Fields, name: str) -> Fields:
    """Pass every field through the table `name`."""
    table, incoming = kernel(name), fields.on_nodes()
    owner, kev, photons = fields.line_owner, fields.line_kev, fields.line_photons
    parts = [(owner, kev, photons * np.interp(kev, FINE_KEV, table.direct))]
    for loss_kev, yields in zip(table.escape_kev, table.escape_yield, strict=True):
        parts.append((owner, kev - loss_kev, photons * np.interp(kev, NODES_KEV, yields)))
    for line_kev, yields in zip(table.line_kev, table.line_yield, strict=True):
        parts.append((np.arange(len(fields)), np.full(len(fields), line_kev), incoming @ yields))
    owner, kev, photons = (np.concatenate(column) for column in zip(*parts, strict=True))
    continuum = incoming @ table.scatter
    continuum += fields.continuum * np.interp(NODES_KEV, FINE_KEV, table.direct)
    if len(table.escape_kev):
        continuum += fields.continuum @ _escape_matrix(name)
    return without_faint_lines(Fields(owner, kev, photons, continuum), _NEGLIGIBLE_SHARE)


def without_faint_lines(fields: Fields, least_share: float) -> Fields:
    owner, kev, photons = fields.line_owner, fields.line_kev, fields.line_photons
    keep = (kev >= LOWEST_KEV) & (photons > least_share * fields.totals()[owner])
    return Fields(owner[keep], kev[keep], photons[keep], fields.continuum)
