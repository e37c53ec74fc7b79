"""AdamW with a plateau or cosine schedule and early stopping, resumable after every epoch."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import CosineAnnealingLR, LRScheduler, ReduceLROnPlateau
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from gammasift.core.arrays import Numbers
from gammasift.core.errors import SettingError
from gammasift.models.card import Settings
from gammasift.train.budget import Budget
from gammasift.train.checkpoint import State
from gammasift.train.progress import log, with_bar

_SCHEDULE_PATIENCE, _SCHEDULE_FACTOR = 3, 0.5
_VALIDATION_BATCH = 512

Batches = Callable[[int, np.random.Generator], Iterable[list[Numbers]]]
"""One epoch in batches of about the size given. A batch's last array weighs its samples."""


@dataclass(frozen=True)
class Problem:
    build: Callable[[], nn.Module]
    loss: Callable[[nn.Module, list[Tensor]], Tensor]
    """For each sample of a batch, without its weights."""
    training: Batches
    validation: Batches


def fit(
    problem: Problem, settings: Settings, budget: Budget, seed: int, checkpoint: Path
) -> tuple[nn.Module, dict[str, Any]]:
    """The network at its best epoch, and a record of what it took."""
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    torch.set_flush_denormal(True)  # a sure sample's gradient would otherwise crawl
    torch.manual_seed(seed)
    network = problem.build().to(device)
    rates = {"lr": settings["learning_rate"], "weight_decay": settings["weight_decay"]}
    optimiser = torch.optim.AdamW(network.parameters(), fused=True, **rates)
    schedule: LRScheduler = (
        CosineAnnealingLR(optimiser, settings["cosine_epochs"])
        if "cosine_epochs" in settings
        else ReduceLROnPlateau(optimiser, factor=_SCHEDULE_FACTOR, patience=_SCHEDULE_PATIENCE)
    )
    state = State(network, optimiser, schedule)
    if "averaging" in settings:  # a running mean of the weights is steadier than any one step's
        decay = get_ema_multi_avg_fn(settings["averaging"])  # type: ignore[no-untyped-call]
        state.average = AveragedModel(network, multi_avg_fn=decay, use_buffers=True)
    if checkpoint.exists():
        state.restore(checkpoint)
        log.info("Resuming after epoch %d", state.progress.epochs)
    progress = state.progress

    def losses(of: nn.Module, batch: list[Numbers]) -> tuple[Tensor, Tensor]:
        *columns, weights = (torch.from_numpy(one).to(device) for one in batch)
        return problem.loss(of, columns) * weights, weights

    while not (stopped := budget.spent(progress)):
        started_s, cpu_s = time.monotonic(), time.process_time()
        rng = np.random.default_rng((seed, progress.epochs + 1))
        torch.manual_seed(int(rng.integers(1 << 62)))
        network.train()
        for batch in with_bar(problem.training(settings["batch_size"], rng), "Batches"):
            optimiser.zero_grad()
            losses(network, batch)[0].mean().backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            if state.average is not None:
                state.average.update_parameters(network)
            if progress.minutes + (time.monotonic() - started_s) / 60 >= budget.minutes:
                break
        state.judged.eval()
        with torch.no_grad():
            held_out = problem.validation(_VALIDATION_BATCH, np.random.default_rng(seed))
            sums = np.sum(
                [[float(x.sum()) for x in losses(state.judged, batch)] for batch in held_out],
                axis=0,
            )
        _record_epoch(state, float(sums[0] / sums[1]))
        if isinstance(schedule, ReduceLROnPlateau):
            schedule.step(progress.validation_losses[-1])
        else:
            schedule.step()
        progress.cpu_s += time.process_time() - cpu_s
        progress.minutes += (time.monotonic() - started_s) / 60
        state.save(checkpoint)
    network.load_state_dict(state.best)
    torch.set_flush_denormal(False)
    return network.cpu().eval(), {
        "epochs": progress.epochs,
        "best_epoch": progress.best_epoch,
        "stopped_at": stopped,
        "validation_loss": float(f"{min(progress.validation_losses):.4g}"),
        "device": device.type,
        "cpu_s": round(progress.cpu_s),
    }


def _record_epoch(state: State, loss: float) -> None:
    progress = state.progress
    if not math.isfinite(loss):
        raise SettingError("the loss is no longer a number; lower learning_rate")
    progress.validation_losses.append(loss)
    if progress.best_epoch == progress.epochs:
        state.best = {name: one.clone() for name, one in state.judged.state_dict().items()}
    log.info(
        "Epoch %d: validation loss %.4g, best at epoch %d, learning rate %.3g",
        *(progress.epochs, loss, progress.best_epoch, state.optimiser.param_groups[0]["lr"]),
    )
