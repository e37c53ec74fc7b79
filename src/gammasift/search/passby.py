"""The matched filter alone: learn the background from the run, match passes, then name them."""

from gammasift.core.data import Waterfall
from gammasift.identify.naming import Namer
from gammasift.search.attribution import Attribution
from gammasift.search.blind_spots import steady_candidates, with_gross_passes, without_absences
from gammasift.search.limits import detection_limits
from gammasift.search.method import Scan, Setup
from gammasift.search.prepare import Prepared, prepare
from gammasift.search.settling import Settled, settle


class PassBy:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup

    def scan(self, waterfall: Waterfall, least_score: float) -> Scan:
        setup = self._setup
        prepared = prepare(waterfall, setup.library, setup.detector, setup.description)
        settled = self.search(prepared, least_score, [])
        steady = steady_candidates(prepared, settled.background.quiet)
        in_mean = [one.findings[0].label for one in steady if one.findings[0].category != "NORM"]
        if in_mean:
            settled = self.search(prepared, least_score, in_mean)
        filters = settled.filters
        passes = with_gross_passes(prepared.waterfall, filters, settled.passes, bool(in_mean))
        attribution = Attribution(prepared.waterfall, filters, self._namer(prepared), least_score)
        candidates = attribution.candidates(passes)
        return Scan(
            without_absences(prepared.waterfall, candidates) if in_mean else candidates,
            prepared.detector,
            float(settled.background.rate.sum()),
            steady,
            detection_limits(prepared, settled.templates, filters, least_score),
            float(prepared.gains.mean()),
        )

    def search(self, prepared: Prepared, least_score: float, steady: list[str]) -> Settled:
        """Detection alone. `steady` names sources that are in the mean spectrum."""
        return settle(prepared, least_score, steady)

    def _namer(self, prepared: Prepared) -> Namer:
        return Namer(prepared.templates, prepared.detector, prepared.waterfall.energy_edges_kev)
