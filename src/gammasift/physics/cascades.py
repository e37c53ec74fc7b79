"""Two photons of one decay, recorded as one pulse when a source touches the crystal."""

import numpy as np

from gammasift.physics.grid import HIGHEST_KEV, NODES_KEV, split_between_nodes
from gammasift.physics.response import deposits
from gammasift.physics.sources import emitted
from gammasift.physics.transport import Fields, one_field, stack

# The strong pairs: two energies in keV, and pairs for each decay.
PAIRS = {
    "Na-22": [(511.0, 1274.54, 1.8)],
    "Ti-44": [(511.0, 1157.02, 1.88), (67.87, 78.32, 0.9)],
    "Sc-46": [(889.28, 1120.55, 1.0)],
    "Co-60": [(1173.23, 1332.49, 1.0)],
    "Y-88": [(898.04, 1836.06, 0.93)],
    "In-111": [(171.28, 245.35, 0.85)],
    "Ba-133": [(81.0, 356.01, 0.22), (30.85, 356.01, 0.6), (30.85, 81.0, 0.25)],
    "Cs-134": [(604.72, 795.86, 0.85)],
    "Lu-176": [(201.83, 306.78, 0.73), (88.34, 306.78, 0.14)],
    "Bi-207": [(569.7, 1063.66, 0.73), (74.2, 569.7, 0.45)],
}
CLOSENESS = {0.15: 0.3, 0.45: 0.15, 1.1: 0.1}
"""The odds that a second photon heads for the crystal too, and the prior weight of each."""


def with_sums(label: str, crystal: str) -> Fields:
    """A bare source's deposits at each of `CLOSENESS`."""
    single, lines, continuum = (
        deposits(emitted(label), crystal, "face"),
        [],
        np.zeros(len(NODES_KEV)),
    )
    summed_kev = (NODES_KEV[:, None] + NODES_KEV).ravel()
    below, share = split_between_nodes(summed_kev)
    for first_kev, second_kev, pairs in PAIRS[label]:
        both = deposits(
            stack([one_field(np.array([[kev, 1.0]])) for kev in (first_kev, second_kev)]),
            crystal,
            "face",
        )
        peaks = [
            float(both.line_photons[(both.line_owner == i) & (both.line_kev == kev)].sum())
            for i, kev in enumerate((first_kev, second_kev))
        ]
        lines.append((first_kev + second_kev, pairs * peaks[0] * peaks[1]))
        whole = both.on_nodes()
        lone = whole - both.continuum
        partly = pairs * (np.outer(*whole) - np.outer(*lone)).ravel() * (summed_kev < HIGHEST_KEV)
        continuum += np.bincount(below, partly * (1 - share), len(NODES_KEV))
        continuum += np.bincount(below + 1, partly * share, len(NODES_KEV))
    own = np.array([single.line_kev, single.line_photons]).T
    return stack(
        [
            one_field(
                np.vstack([own, np.array(lines) * [1, odds]]),
                single.continuum[0] + odds * continuum,
            )
            for odds in CLOSENESS
        ]
    )
