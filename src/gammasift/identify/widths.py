"""How wide a spectrum's peaks are, measured with no detector or energy scale assumed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gammasift.binning.rows import true_spans
from gammasift.core.arrays import Flags, Floats
from gammasift.identify.spectrum import Spectrum

_LEAST_SIGNIFICANCE, _LEAST_CONTRAST = 4.5, 1.12
_BOX_PER_FWHM = 1.08  # where a box filter answers most strongly to a Gaussian
_MOST_FOR_EACH_BOX = 30


@dataclass(frozen=True, eq=False)
class Bumps:
    """Whatever stands above both its sides, at the width that suits it best."""

    position: Floats
    fwhm: Floats
    significance: Floats
    contrast: Floats
    """Its counts over those beside it."""

    def where(self, keep: Flags) -> "Bumps":
        return Bumps(
            self.position[keep], self.fwhm[keep], self.significance[keep], self.contrast[keep]
        )


@lru_cache(maxsize=2)  # count looks at them before it has the scale settled
def find_bumps(spectrum: Spectrum, widest_channels: float = np.inf) -> Bumps:
    channels = len(spectrum.counts)
    boxes = np.unique(np.geomspace(1, max(channels / 6, 2), 42).round().astype(int))
    boxes = boxes[boxes <= widest_channels]
    running = np.append(0, np.cumsum(spectrum.counts))
    # Boxes of even width are centred between channels, so heights are held at every half channel.
    halves = np.arange(2 * channels + 1)
    heights, found, finest = [], [], 0
    for index, box in enumerate(boxes.tolist()):
        sums = running[box:] - running[:-box]
        left, middle, right = sums[: -2 * box], sums[box:-box], sums[2 * box :]
        if len(middle) < 3:
            break
        sides = (left + right) / 2
        height = (middle - sides) / box
        heights.append((halves[3 * box :: 2][: len(height)], height))
        z = (middle - sides) / np.sqrt(middle + sides / 2 + 1)
        # A step, such as a threshold or a Compton edge, stands above one side only.
        stands = (z > _LEAST_SIGNIFICANCE) & (middle > _LEAST_CONTRAST * sides)
        stands &= middle - np.maximum(left, right) > 0.15 * (middle - sides)
        # An uneven converter gives as many dips as peaks.
        dips = np.minimum(left, right) - middle > _LEAST_SIGNIFICANCE * np.sqrt(middle + sides + 1)
        dips &= sides > _LEAST_CONTRAST * middle
        is_comb = len(true_spans(dips)) > max(8, len(true_spans(stands))) and box <= 3
        finest = 4 * box if is_comb else finest
        if box <= finest:
            continue
        stands[1:-1] &= (height[1:-1] >= height[:-2]) & (height[1:-1] > height[2:])
        stands[[0, -1]] = False
        taken: list[int] = []
        for at in sorted(np.flatnonzero(stands).tolist(), key=lambda one: -height[one]):
            if len(taken) < _MOST_FOR_EACH_BOX and all(abs(at - one) > box for one in taken):
                taken.append(at)
                found.append((index, 3 * box + 2 * at, z[at], middle[at] / (sides[at] + 1)))
    rows = []
    for index, half, significance, contrast in found:
        near = range(max(index - 1, 0), min(index + 2, len(heights)))
        nearby = half + np.linspace(-0.5, 0.5, 9) * boxes[index]
        tall = np.array([np.interp(nearby, *heights[one], 0, 0).max() for one in near])
        if near[int(tall.argmax())] == index:
            box = float(boxes[index])
            if len(near) == 3 and tall.min() > 0:
                curve = np.polyfit(np.log(boxes[near]), tall, 2)
                box = float(np.exp(-curve[1] / min(2 * curve[0], -1e-12)))
            rows.append((half / 2, box / _BOX_PER_FWHM, significance, contrast))
    channel, width, significance, contrast = np.array(rows).reshape(-1, 4).T
    position = np.asarray(np.interp(channel, np.arange(channels + 1), spectrum.edges))
    return Bumps(position, width * spectrum.channel_width(position), significance, contrast)


def weighted_quantile(values: Floats, weights: Floats, share: float) -> float:
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return float(values[order][np.searchsorted(running, share * running[-1])])


def germanium_width(bumps: Bumps, pivot: float) -> Callable[[Floats], Floats]:
    """Noise, statistics and drift add in squares. `pivot` is the position of about 662 keV."""

    def terms(position: Floats) -> Floats:
        return np.asarray((position[..., None] / pivot) ** [0, 1, 2] * [0.35, 0.6, 0.05])

    size, factors = (0.0023 * pivot) ** 2, np.ones(3)
    if len(bumps.position):
        design, weights = terms(bumps.position), np.log(bumps.significance / 3)
        size = weighted_quantile(bumps.fwhm**2 / design.sum(axis=1), weights, 0.4)
        for reach in (1.5, 1.0, 0.7, 0.5, 0.4, 0.3, 0.3, 0.3):
            # Doublets and the annihilation line are too wide, and lose their weight.
            expected = size * design @ factors
            error = np.log(bumps.fwhm**2 / expected)
            trust = weights / (1 + (error / reach) ** 2) ** 2
            slope = size * design * factors / expected[:, None]
            pull = slope.T @ (trust * error) - 0.03 * np.log(factors)
            step = np.linalg.solve(slope.T * trust @ slope + 0.03 * np.eye(3), pull)
            factors *= np.exp(step / max(np.abs(step).max(), 1))
    return lambda position: np.sqrt(size * terms(position) @ factors)
