"""How far a training has come, and when it stops."""

import math
from dataclasses import dataclass, field

from gammasift.core.errors import SettingError


@dataclass
class Progress:
    validation_losses: list[float] = field(default_factory=list)
    cpu_s: float = 0.0
    minutes: float = 0.0

    @property
    def epochs(self) -> int:
        return len(self.validation_losses)

    @property
    def best_epoch(self) -> int:
        return 1 + self.validation_losses.index(min(self.validation_losses))


@dataclass(frozen=True)
class Budget:
    """Training stops at a plateau, or sooner at either of these. Earlier sittings count."""

    epochs: int = 500
    minutes: float = math.inf
    patience_epochs: int = 7

    def __post_init__(self) -> None:
        if not (self.epochs >= 1 and self.minutes > 0):
            raise SettingError("training needs at least 1 epoch, and more than 0 minutes")

    def spent(self, progress: Progress) -> str | None:
        if progress.epochs and progress.epochs - progress.best_epoch >= self.patience_epochs:
            return "plateau"
        if progress.epochs >= self.epochs:
            return "epoch limit"
        return "time limit" if progress.minutes >= self.minutes else None
