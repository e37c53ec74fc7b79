"""Ground that differs from the streets: calmer, rougher, patchier, or seen from the air."""

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.simulate.chance import pick
from gammasift.simulate.street import smooth

_KINDS = {"streets": 0.36, "patchy": 0.32, "country": 0.12, "air": 0.1, "still": 0.1}
_GROUND_PARTS = 9  # K, U and Th, from the soil, from walls and from far below
_LENGTHS_M = (6.0, 20.0, 60.0, 200.0, 600.0)


def varied_ground(rng: np.random.Generator, route_m: Floats, streets: Floats) -> Floats:
    """Takes and returns rates as [step, part of NATURAL]."""
    kind, rates = pick(rng, _KINDS), streets.copy()
    ground = rates[:, :_GROUND_PARTS].reshape(-1, 3, 3)
    mean = ground.mean(axis=0)
    kept = {"streets": 1.0, "patchy": rng.uniform(0.3, 1)}.get(kind, 0.0)
    ground = (mean + kept * (ground - mean)) * rng.lognormal(0, 0.3, 3)
    if kind == "air":
        height = _field(rng, route_m, 300.0)
        far = 1 / (1 + np.exp(-1.5 - rng.uniform(0.3, 1) * height))
        shares = np.column_stack([1 - far, 0 * far, far]) * np.exp(-0.12 * height[:, None])
        ground = shares[:, :, None] * ground.sum(axis=1)[:, None]
    if kind not in ("streets", "still"):
        ground *= _geology(rng, route_m, 0.5 if kind == "patchy" else 1.0)[:, None]
        ground += _outcrops(rng, route_m) * ground.sum(axis=(1, 2), keepdims=True)
    if kind == "patchy":
        ground *= _shadows(rng, route_m)[:, None, None]
    rates[:, :_GROUND_PARTS] = ground.reshape(len(rates), -1)
    rates[:, -1] *= pick(rng, {1.0: 0.8, 5.0: 0.2})  # fallout
    if kind == "still":
        rates[:, _GROUND_PARTS + 1 :] = rates[:, _GROUND_PARTS + 1 :].mean(axis=0)
    if rng.random() < 0.15:  # clocks that misstate each second's live time
        errors = rng.uniform(0, 0.015) * rng.standard_t(4, len(rates) // 10 + 1)
        rates *= np.exp(np.clip(errors, -0.5, 0.5)).repeat(10)[: len(rates), None]
    return rates


def _field(rng: np.random.Generator, route_m: Floats, length_m: float) -> Floats:
    """Of unit variance, and correlated over `length_m` along the route."""
    position, kernel = 3 * route_m / length_m, np.hanning(11)
    knots = smooth(rng.normal(size=int(position[-1]) + 22), kernel)[10:]
    knots *= kernel.sum() / np.linalg.norm(kernel)
    return np.asarray(np.interp(position, np.arange(len(knots)), knots))


def _geology(rng: np.random.Generator, route_m: Floats, strength: float) -> Floats:
    """Factors on K, U and Th, which vary together and apart at every length."""
    logs = np.zeros((len(route_m), 3))
    spread, slope = strength * rng.uniform(0.03, 0.14), rng.uniform(0.25, 0.7)
    for length_m in _LENGTHS_M:
        together, *apart = (_field(rng, route_m, length_m) for _ in range(4))
        here = together[:, None] + 0.7 * np.column_stack(apart)
        logs += spread * (length_m / _LENGTHS_M[-2]) ** slope * here
    return np.exp(logs)


def _outcrops(rng: np.random.Generator, route_m: Floats) -> Floats:
    """Stone that passes like a source but holds all three elements, as shares of the rate."""
    shares = np.zeros((len(route_m), 3, 3))
    for centre_m in rng.uniform(0, route_m[-1], rng.poisson(rng.uniform(0, 1.5e-3) * route_m[-1])):
        width_m = 4 * 10 ** rng.random()
        near = slice(*np.searchsorted(route_m, [centre_m - 8 * width_m, centre_m + 8 * width_m]))
        profile = rng.exponential(0.1) * (1 + ((route_m[near] - centre_m) / width_m) ** 2) ** -1.5
        shares[near, rng.integers(2)] += np.outer(profile, rng.dirichlet([1.2, 3, 2]))
    return shares


def _shadows(rng: np.random.Generator, route_m: Floats) -> Floats:
    """Lorries and water hide some of the ground."""
    seen = np.ones(len(route_m))
    for centre_m in rng.uniform(0, route_m[-1], rng.poisson(rng.uniform(0, 3e-3) * route_m[-1])):
        reach_m = rng.uniform(3, 14)
        near = slice(*np.searchsorted(route_m, [centre_m - reach_m, centre_m + reach_m]))
        inside = np.clip((reach_m - np.abs(route_m[near] - centre_m)) / 3, 0, 1)
        seen[near] *= 1 - rng.uniform(0.02, 0.2) * inside
    return seen
