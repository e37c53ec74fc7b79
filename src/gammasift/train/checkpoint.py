"""The state of a training between epochs, as arrays and JSON. Nothing is pickled."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gammasift.io.atomic import replacing
from gammasift.train.budget import Progress

Tensors = dict[str, torch.Tensor]


@dataclass
class State:
    network: torch.nn.Module
    optimiser: torch.optim.Optimizer
    schedule: torch.optim.lr_scheduler.LRScheduler
    average: torch.optim.swa_utils.AveragedModel | None = None
    best: Tensors = field(default_factory=dict)
    progress: Progress = field(default_factory=Progress)

    @property
    def judged(self) -> torch.nn.Module:
        """The network that is validated, and kept at its best."""
        return self.network if self.average is None else self.average.module

    def save(self, path: Path) -> None:
        optimiser = self.optimiser.state_dict()
        groups = {"network": self.network.state_dict(), "best": self.best, **optimiser["state"]}
        groups["average"] = {} if self.average is None else self.average.state_dict()
        arrays: dict[str, Any] = {
            f"{group}/{name}": tensor.numpy(force=True)
            for group, tensors in groups.items()
            for name, tensor in tensors.items()
        }
        record = [asdict(self.progress), optimiser["param_groups"], self.schedule.state_dict()]
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.savez(file, record=json.dumps(record), **arrays)

    def restore(self, path: Path) -> None:
        groups: dict[str, Tensors] = {}
        with np.load(path) as arrays:
            progress, param_groups, schedule = json.loads(str(arrays["record"]))
            for key in set(arrays) - {"record"}:
                group, _, name = key.partition("/")
                groups.setdefault(group, {})[name] = torch.from_numpy(arrays[key])
        self.network.load_state_dict(groups.pop("network"))
        if self.average is not None:
            self.average.load_state_dict(groups.pop("average"))
        self.best, self.progress = groups.pop("best"), Progress(**progress)
        moments = {int(index): tensors for index, tensors in groups.items()}
        self.optimiser.load_state_dict({"state": moments, "param_groups": param_groups})
        self.schedule.load_state_dict(schedule)
