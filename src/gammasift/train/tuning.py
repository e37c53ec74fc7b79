"""Optuna's TPE over Table 3's spaces, in storage that workers share."""

import shutil
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import optuna
from optuna.trial import TrialState
from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError

from gammasift.core.errors import SettingError
from gammasift.models.card import CARD_FILE
from gammasift.models.model import Model
from gammasift.train.budget import Budget
from gammasift.train.cache import fingerprint
from gammasift.train.folders import write_card
from gammasift.train.progress import log
from gammasift.train.table3 import PRESETS, SPACES, Span, is_allowed
from gammasift.train.waterfalls import Trainer

_HEARTBEAT_S, _SILENCE_S, _MOST_RETRIES = 10, 60, 2
_SQLITE_WAIT_S = 60


@dataclass(frozen=True)
class Tuner:
    trainer: Trainer
    method: str
    budget: Budget
    false_alarms_per_hour: float

    @property
    def study_name(self) -> str:
        """Trials can be compared only if all of this is the same."""
        terms = self.trainer.identity, self.budget, self.false_alarms_per_hour
        return f"{self.method}-{fingerprint(*terms)}"

    def best(self, storage: str | Path, trials: int) -> tuple[Model, dict[str, Any]]:
        """Run trials until the study has that many complete. Gives a record of the study too."""
        lowest = 1 / self.trainer.validation_hours
        if self.false_alarms_per_hour < lowest:
            raise SettingError(
                f"the validation runs can't show under {lowest:.3g} false alarms an hour; "
                "give more runs, or allow more false alarms"
            )
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            study = self._study(storage if isinstance(storage, str) else _sqlite_url(storage))
            log.info("Study %s has %d complete trials", self.study_name, _complete(study))
            if not study.get_trials(deepcopy=False):
                study.enqueue_trial(PRESETS[self.method], skip_if_exists=True)
            while _complete(study) < trials:
                study.optimize(self._objective, n_trials=1)
        best = study.best_trial
        folder = self.trainer.work_folder(self.method, best.params, self.study_name)
        is_here = (folder / CARD_FILE).exists()  # another machine's worker may have made it
        model = Model(folder) if is_here else self._trained(best.params)[0]
        return model, {
            "study": self.study_name,
            "trials": _complete(study),
            "best_trial": best.number,
            "false_alarms_per_hour": self.false_alarms_per_hour,
            "validation_tidr": round(study.best_value, 4),
        }

    def _study(self, storage_url: str) -> optuna.Study:
        """A killed worker's trial falls silent, and is taken up again from its last epoch."""
        wait = {"connect_args": {"timeout": _SQLITE_WAIT_S}}
        try:
            storage = optuna.storages.RDBStorage(
                storage_url,
                wait if storage_url.startswith("sqlite") else None,
                heartbeat_interval=_HEARTBEAT_S,
                grace_period=_SILENCE_S,
                heartbeat_stale_trial_callback=optuna.storages.RetryHeartbeatStaleTrialCallback(
                    _MOST_RETRIES
                ),
            )
        except (SQLAlchemyError, ImportError, ValueError) as error:
            # The message of a library may quote the address, password and all.
            cause = type(error).__name__
            raise SettingError(
                f"the study's storage can't be opened ({cause}); "
                "--storage takes a SQLAlchemy address such as sqlite:///study.db"
            ) from None
        return optuna.create_study(
            storage=storage,
            sampler=optuna.samplers.TPESampler(),
            study_name=self.study_name,
            direction="maximize",
            load_if_exists=True,
        )

    def _objective(self, trial: optuna.Trial) -> float:
        settings = {
            name: trial.suggest_float(name, one.low, one.high, log=one.log)
            if isinstance(one, Span)
            else trial.suggest_categorical(name, one)
            for name, one in SPACES[self.method].items()
        }
        if not is_allowed(settings):
            raise optuna.TrialPruned
        shown = " ".join(f"{name}={value:.4g}" for name, value in settings.items())
        log.info("Trial %d: %s", trial.number, shown)
        model, tidr = self._trained(settings)
        best = trial.study.best_value if _complete(trial.study) else -1.0
        log.info("Trial %d: validation TIDR %.3f, best %.3f", trial.number, tidr, max(tidr, best))
        if tidr < best:
            shutil.rmtree(model.folder, ignore_errors=True)
        return tidr

    def _trained(self, settings: dict[str, Any]) -> tuple[Model, float]:
        model, scorecard = self.trainer.trained(self.method, settings, self.budget, self.study_name)
        write_card(model.folder, model.card)
        threshold = scorecard.threshold_for(self.false_alarms_per_hour)
        return model, scorecard.rates(threshold).tdr_tcr_tidr[2]


def _sqlite_url(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()


def _complete(study: optuna.Study) -> int:
    return len(study.get_trials(deepcopy=False, states=(TrialState.COMPLETE,)))
