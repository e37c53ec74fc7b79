"""The default method: the matched filter proposes passes, and networks judge and name them."""

from dataclasses import replace

import numpy as np

from gammasift.core.arrays import Floats, Numbers
from gammasift.identify.naming import Namer
from gammasift.models.model import Model
from gammasift.search.context import local_noise, pass_features
from gammasift.search.method import Setup
from gammasift.search.passby import PassBy
from gammasift.search.prepare import Prepared
from gammasift.search.ranking import CONTENDERS, RankingNamer
from gammasift.search.settling import Settled, settle

PROPOSAL_SCORE = 2.5
_MOST_NOISE = 1.1
NAMING_FILE = "naming.onnx"


class Hybrid(PassBy):
    """The judge adds to a pass's squared score, within a bound: it can't veto a strong one."""

    def __init__(self, setup: Setup, model: Model) -> None:
        super().__init__(setup)
        self._judge, self._naming = model.network(), model.network(NAMING_FILE)

    def search(self, prepared: Prepared, least_score: float, steady: list[str]) -> Settled:
        settled = settle(prepared, PROPOSAL_SCORE, steady)
        if not settled.passes:
            return settled
        features = pass_features(prepared, settled)
        changes = self._judge((), **features)
        # An instrument that misbehaves is beyond what the judge was taught: it may only doubt.
        changes[(changes > 0) & (local_noise(features) > _MOST_NOISE)] = 0
        scores = np.sqrt(np.maximum([one.score**2 for one in settled.passes] + changes, 0))
        passes = [
            replace(settled.passes[index], score=float(scores[index]))
            for index in np.argsort(-scores)
            if scores[index] >= least_score
        ]
        return replace(settled, passes=passes)

    def _namer(self, prepared: Prepared) -> Namer:
        return RankingNamer(prepared, self._probabilities)

    def _probabilities(self, names: list[str], features: dict[str, Numbers]) -> Floats:
        return np.asarray(np.exp(self._naming((CONTENDERS + 1,), **features)[0]))
