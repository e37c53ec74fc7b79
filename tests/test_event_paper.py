"""The event paper's formulas, summation and networks."""

import numpy as np
import pytest
import torch
from germanium import EDGES_KEV, counts, events, peaks, spectrum
from helpers import command

from gammasift import InputError, SettingError, count_runs, train_model
from gammasift.counting import formulas
from gammasift.counting.sequences import Encoder
from gammasift.counting.summation import window_weights
from gammasift.models.model import shipped_model
from gammasift.train.event_networks import RelativeAttention
from gammasift.train.events import simulated_sequences

MIXTURE = "Cs-134+Cs-137"


def test_the_equations_on_worked_values():
    # With 100 false positives, equation 6 gives 24.70, and the numerator of 5 is 34.33.
    assert formulas.printed_limit(0.4, 0.9, 1000) == pytest.approx(34.33 / (0.8 * 1000), rel=1e-3)
    assert formulas.limit_events(0.4, 0.9, 1000) == pytest.approx(34.33 / 0.4, rel=1e-3)
    assert formulas.quantification_uncertainty(1.0, 1.0, 50, 900) == 50
    assert formulas.quantification_uncertainty(0.5, 1.0, 100, 0) == pytest.approx(200)
    assert formulas.mutual_information(1.0, 0.5, 300, 100) == pytest.approx(0.75)
    accepted, rejected = np.array([[0.01, 0.5, 1.0], [1.0, 0.999, 0.0]])
    assert [formulas.best_cut(accepted, rejected, one) for one in (1e-3, 1e4)] == [2, 1]


def test_summation_takes_a_peak_and_leaves_a_sloping_continuum():
    (weights,) = window_weights(EDGES_KEV, np.array([661.657]), np.array([0.62]))
    assert weights @ peaks({661.657: 1000}) == pytest.approx(1000, rel=1e-3)
    assert abs(weights @ (900 - EDGES_KEV[1:] / 10)) < 2
    found = count_runs(spectrum(counts(peaks({661.657: 2000}))), "Cs-137", method="summation")[
        0
    ].results[0]
    assert found.detected and found.counts.value == pytest.approx(2000, rel=0.1)


def test_attention_adds_the_term_of_each_distance():
    torch.manual_seed(0)
    attention, x = RelativeAttention(16, 7, 4), torch.randn(2, 7, 16)
    torch.nn.init.normal_(attention.distances)
    query, key, _ = attention.project(attention.norm(x)).chunk(3, dim=-1)
    distance = torch.arange(7) - torch.arange(7)[:, None] + 6
    logits = query @ key.mT + torch.einsum("bih,hij->bij", query, attention.distances[:, distance])
    assert torch.allclose(attention.weights(x)[0], (logits / 2).softmax(dim=-1), atol=1e-6)


@pytest.mark.parametrize("events", [1, 7, 10, 25])
def test_every_event_has_a_place_in_some_sequence(events):
    places = Encoder(10, 8, True, {}).places(events)
    assert places.shape[1] == 10 and set(places.ravel()) == set(range(events))


@pytest.mark.parametrize("method", ["energy", "context"])
def test_the_shipped_networks_tell_caesium_from_soil(method):
    model = shipped_model(method)
    encoder = Encoder.of(model.card)
    features, is_signal = simulated_sequences(encoder, 4, 1.0, "test", np.random.default_rng(0))
    logits = encoder.logits(model.network(), features)
    assert np.mean((logits > np.median(logits)) == is_signal) > 0.72
    room = {"duration_s": 300, "soil_share": 0.02}
    blank, sample = events(1, **room), events(2, **room, cs134_bq=1, cs137_bq=1)
    assert count_runs(sample, MIXTURE, method=method, background=blank)[0].results[0].detected
    with pytest.raises(InputError, match="blank"):
        count_runs(sample, MIXTURE, method=method)
    with pytest.raises(SettingError, match="only"):
        count_runs(sample, "Co-60", method=method, background=blank)


def test_a_network_trained_on_files_takes_a_further_column(tmp_path):
    sample, blank, out = (tmp_path / name for name in ("sample.h5", "blank.h5", "model"))
    room = ("--well", "--silicon", "--duration-s", 100, "--soil-share", 0.05, "--radon-bq", 1)
    command("simulate", sample, *room, "--cs134-bq", 40, "--cs137-bq", 40)
    command("simulate", blank, *room, "--seed", 1)
    settings = {
        "length": 50,
        "channels": 24,
        "iterations": 1000,
        "learning_rate": 0.003,
        "columns": "detector",
    }
    card = train_model(
        sample, method="context", out=out, settings=settings, cache=tmp_path / "cache"
    )
    assert card.settings["columns"] == {"detector": [0, 1]} and card.training["epochs"] == 2
    assert (
        max(np.add(card.results["cuts"]["true_positive"], card.results["cuts"]["true_negative"]))
        > 1.3
    )
    assert count_runs(sample, MIXTURE, model=out, background=blank)[0].results[0].detected
    with pytest.raises(InputError, match="detector"):
        count_runs(events(duration_s=9), MIXTURE, model=out, background=blank)
    assert command("search", sample, "--model", out).exit_code in (1, 2)
    for bad in ({"rows": 3}, {"length": 2}, {"columns": "detector"}):
        with pytest.raises(SettingError):
            train_model(
                method="energy", out=tmp_path / "other", settings=bad, cache=tmp_path / "cache"
            )
