"""The waterfall paper's pipeline, part by part."""

import numpy as np
import pytest
import torch
from helpers import place, survey
from hypothesis import given
from hypothesis import strategies as st

from gammasift import InputError, Waterfall, search_runs
from gammasift.binning.energy import sqrt_edges_kev
from gammasift.core.truth import Encounter, Truth
from gammasift.models.model import Network, shipped_model
from gammasift.search.classifier import Classifier, confidence_scores
from gammasift.search.method import Setup
from gammasift.search.windows import WindowShape, sliding_windows, spectral_densities
from gammasift.simulate.drive import Conditions
from gammasift.train.batching import shuffled_batches
from gammasift.train.cache import CachedRun
from gammasift.train.export import export
from gammasift.train.networks import Stabilised, focal_loss, paper_network
from gammasift.train.runs import simulated_corpus, split
from gammasift.train.samples import CLASSES, Samples, window_labels
from gammasift.train.table3 import PRESETS, SPACES, Span, is_allowed

NETWORKS = ("mlp", "cnn", "vit")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    (labelled,) = simulated_corpus(1, 5, "nai-2x4x16", Conditions(240, sources_per_hour=60)).runs
    return labelled, CachedRun(tmp_path_factory.mktemp("cache"), labelled)


def test_a_density_is_counts_per_kev_and_live_second():
    edges_kev = np.linspace(0, 3072, 513)
    flat = Waterfall(np.full((9, 512), 12.0), np.arange(10.0), edges_kev, np.full(9, 0.5))
    densities = spectral_densities(flat, 2.0, 64)
    assert densities == pytest.approx(np.full((4, 64), 12 / 6 / 0.5))
    assert sliding_windows(densities, 3).shape == (2, 3, 64)


@pytest.mark.parametrize(("row_s", "bins"), [(0.5, 128), (4.0, 32)])
def test_the_cache_gives_what_a_search_of_the_run_would_see(run, row_s, bins):
    labelled, cached = run
    (rows,), truth = labelled.load()
    assert (rows.counts.shape, rows.energy_edges_kev[0]) == ((2400, 1024), pytest.approx(10))
    direct = spectral_densities(rows, row_s, bins)
    assert np.asarray(cached.densities(row_s, bins)) == pytest.approx(direct, abs=1e-5)
    stored = cached.truth()
    assert [one.source_name for one in stored.encounters] == [
        one.source_name for one in truth.encounters
    ]
    assert stored.encounters[1].source_counts == pytest.approx(truth.encounters[1].source_counts)


@given(st.floats(0, 60), st.floats(0.01, 30), st.sampled_from([0.5, 2.0]), st.integers(3, 20))
def test_a_window_takes_the_first_closest_approach_inside_it(first_s, later_s, row_s, rows):
    passes = [("Co-60", first_s + later_s), ("HEU-25kg_shielding_id=2", first_s)]
    encounters = tuple(Encounter(name, time_s, 5, 10, np.zeros(1)) for name, time_s in passes)
    labels = window_labels(Truth(0, 99, encounters, np.zeros(1)), 60, WindowShape(row_s, rows, 32))
    for start, label in enumerate(labels):
        inside = [x.label for x in encounters if start <= x.time_s / row_s < start + rows]
        assert CLASSES[label] == (inside[-1] if inside else "background")


def test_an_epoch_has_every_source_window_and_weighs_the_background_to_match(run):
    shape, cached = WindowShape(0.5, 10, 32), run[1]
    batches = list(Samples([cached] * 20, shape, 0.1).batches(32, np.random.default_rng(0)))
    _, labels, weights = (np.concatenate(column) for column in zip(*batches, strict=True))
    everything = window_labels(cached.truth(), 471, shape)
    assert np.count_nonzero(labels) == 20 * np.count_nonzero(everything) > 0
    assert np.average(labels > 0, weights=weights) == pytest.approx(np.mean(everything > 0), 0.1)


def test_batches_hold_each_sample_once_and_only_a_buffer_at_a_time(monkeypatch):
    monkeypatch.setattr("gammasift.train.batching._SHUFFLED_BYTES", 2000)
    loaded = []

    def load(index):
        loaded.append(index)
        return [np.arange(100) + 100 * index]

    batches = shuffled_batches(load, 50, 16, np.random.default_rng(0))
    first = next(batches)
    assert len(loaded) == 3
    assert sorted(np.concatenate([first[0], *(one[0] for one in batches)])) == list(range(5000))


def test_runs_are_split_whole():
    training, validation, test = split(range(300), 0)
    assert [len(part) for part in (training, validation, test)] == [210, 45, 45]
    assert sorted(training + validation + test) == list(range(300))


def test_the_input_is_a_z_score_of_square_roots():
    densities = np.random.default_rng(0).gamma(2, size=(3, 5, 64))
    roots = np.sqrt(densities)
    expected = (roots - roots.mean((1, 2), keepdims=True)) / roots.std((1, 2), keepdims=True)
    assert Stabilised()(torch.tensor(densities)).numpy() == pytest.approx(expected, abs=1e-6)


def test_the_focal_loss_is_its_formula():
    logits = torch.tensor([[0.7, 0.2, 0.1]]).log()
    loss = focal_loss(logits, torch.tensor([1]), 0.25, 2.0)
    assert float(loss) == pytest.approx(-0.25 * 0.8**2 * np.log(0.2))


@pytest.mark.parametrize("method", NETWORKS)
def test_presets_and_the_corners_of_table_3_can_be_built(method):
    space = {k: (x.low, x.high) if isinstance(x, Span) else x for k, x in SPACES[method].items()}
    assert all(min(space[name]) <= x <= max(space[name]) for name, x in PRESETS[method].items())
    assert shipped_model(method).card.settings == PRESETS[method]
    deepest = {name: max(choices) for name, choices in space.items()} | {"bins": 64, "width": 128}
    settings = deepest | ({"patch": 16} if method == "vit" else {})
    assert is_allowed(settings)
    assert paper_network(method, settings, 25)(torch.rand(2, 20, 64)).shape == (2, 25)


@pytest.mark.parametrize("method", NETWORKS)
def test_onnx_agrees_with_pytorch_after_training(run, method, tmp_path):
    settings = PRESETS[method]
    samples = Samples([run[1]], WindowShape.of(settings), 1.0)
    windows, labels, _ = next(samples.batches(48, np.random.default_rng(0)))
    torch.manual_seed(0)
    network = paper_network(method, settings, len(CLASSES))
    optimiser, losses = torch.optim.AdamW(network.parameters(), 1e-4), []
    for _ in range(8):
        optimiser.zero_grad()
        loss = focal_loss(network(torch.tensor(windows)), torch.tensor(labels), 0.25, 2).mean()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 2
    export(network.eval(), {"windows": windows[:2]}, tmp_path / "model.onnx")
    expected = network(torch.tensor(windows)).detach().numpy()
    assert Network(tmp_path / "model.onnx")((25,), windows=windows) == pytest.approx(
        expected, abs=0.01
    )
    stored = (tmp_path / "model.onnx").read_bytes()
    assert len(stored) < 2.2 * sum(one.numel() for one in network.parameters()) + 100_000
    assert b".py" not in stored


def test_alarms_within_20_s_of_each_other_are_one_cluster():
    classifier, logits = Classifier(Setup(), shipped_model("mlp")), np.zeros((196, 25))
    logits[:, 0] = 1
    for window, height in {10: 3, 30: 5, 50: 4, 71: 2}.items():
        logits[window, 1:4] = height, 1.5, 1.2
    classifier._network = lambda shape, windows: logits
    best, other = classifier.candidates(np.ones((200, 64)), 1000)
    assert (best.start_s, best.peak_s, best.stop_s, other.start_s) == (1030, 1032.5, 1035, 1071)
    (finding,) = best.findings
    assert (finding.label, *finding.alternatives) == tuple(CLASSES[1:4])
    assert finding.probabilities[0] == pytest.approx(np.exp(5) / np.exp(logits[30]).sum())


def test_a_score_ranks_as_the_probability_and_never_saturates():
    scores = confidence_scores(np.array([[0, height, 0.0] for height in (1, 5, 50, 500)]))
    assert scores[0] == pytest.approx(np.sqrt(-2 * np.log(2 / (np.e + 2))))
    assert (np.diff(scores) > 1).all()


@pytest.mark.parametrize("method", NETWORKS)
def test_a_shipped_network_names_a_plain_source_and_says_what_it_knows(method):
    waterfall = survey(place("Co-60", 150, 14), natural_activity=1.0, bins=1024)
    waterfall.counts[40:60] = 0
    (result,) = search_runs(waterfall, method=method, false_alarms_per_hour=1)
    best = max(result.alarms, key=lambda alarm: alarm.score)
    assert (best.label, best.peak_s) == ("Co-60", pytest.approx(150, abs=4))
    assert len(best.findings[0].probabilities) == 3
    assert "nai-2x4x16" in result.notes[0]


def test_rows_longer_than_a_window_are_refused():
    edges_s = np.arange(21) * 60.0
    coarse = Waterfall(np.ones((20, 64)), edges_s, sqrt_edges_kev(64), np.diff(edges_s))
    with pytest.raises(InputError, match="rows no longer"):
        search_runs(coarse, method="cnn")
