"""What a reader should be told about how a spectrum's scale was settled."""

import numpy as np

from gammasift.identify.choosing import FAR_GAIN, Choice
from gammasift.identify.scene import Scene
from gammasift.identify.spectrum import Scale

_MOST_LINES_SHOWN = 4


def _error_percent(scale: Scale, lines_kev: tuple[float, ...]) -> tuple[float, float]:
    """How far off the stored scale is, where that is most among the lines above 100 keV."""
    kev = np.array([one for one in lines_kev if one > 100] or lines_kev or [662.0])
    error = scale.position(kev) - kev
    worst = int(np.abs(error / np.sqrt(kev)).argmax())
    return float(100 * error[worst] / kev[worst]), float(kev[worst])


def _listed(lines_kev: tuple[float, ...]) -> str:
    if len(lines_kev) > _MOST_LINES_SHOWN:
        return f"{len(lines_kev)} lines from {lines_kev[0]:.0f} to {lines_kev[-1]:.0f} keV"
    listed = ", ".join(f"{kev:.0f}" for kev in lines_kev)
    return f"the line{'s' * (len(lines_kev) > 1)} at {listed} keV"


def found_scale_note(choice: Choice) -> str:
    return f"the energy scale was found from {_listed(choice.trial.support_kev)}"


def stored_scale_notes(scene: Scene, choice: Choice) -> list[str]:
    notes, trial, rival = [], choice.trial, choice.rival
    percent, kev = _error_percent(trial.scale, trial.support_kev)
    if choice.is_corrected and abs(percent) > (0.1 if scene.is_narrow else 1.0):
        notes.append(
            f"the energy scale was {percent:+.1f}% off at {kev:.0f} keV, and was corrected on "
            + _listed(trial.support_kev)
        )
    if rival is not None and (
        rival.man_made != trial.man_made or abs(np.log(rival.scale.gain)) > FAR_GAIN
    ):
        percent, _ = _error_percent(rival.scale, rival.lines_kev)
        names = ", ".join(sorted(rival.man_made)) or "natural background"
        notes.append(
            f"can't identify all peaks on this energy scale: they would fit {names} if it were "
            f"{percent:+.0f}% off. Check it with gammasift calibrate, or try --calibration auto"
        )
    return notes
