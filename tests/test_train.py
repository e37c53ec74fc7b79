"""`train`, `tune` and the folders that they write."""

import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial

import numpy as np
import optuna
import pytest
import torch
from helpers import command, place, survey

from gammasift import InputError, SettingError, search_runs, train_model
from gammasift.models.card import read_card
from gammasift.models.model import SHIPPED, Network
from gammasift.simulate.varied import varied_run
from gammasift.train.batching import shuffled_batches
from gammasift.train.budget import Budget
from gammasift.train.examples import examples_of
from gammasift.train.export import export
from gammasift.train.fitting import Problem, fit
from gammasift.train.hybrid_networks import Judge, Ranker

SMALL = ["--set", "width=128", "--set", "learning_rate=0.002", "--max-epochs", 3]


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    path = tmp_path_factory.mktemp("labelled") / "drives.h5"
    options = ["--runs", 4, "--duration-s", 900, "--sources-per-hour", 24, "--detector", "nai-2x2"]
    assert command("simulate", path, *options).exit_code == 0
    return path


def test_two_commands_lead_from_labelled_files_to_a_submission(labelled, tmp_path):
    model, alarms, cache = tmp_path / "model", tmp_path / "alarms.csv", tmp_path / "cache"
    train = ["train", labelled, "--method", "mlp", "--out", model, "--cache", cache, *SMALL]
    done = command(*train, "--workers", 1)
    assert (done.exit_code, "Epoch 3" in done.stderr, "TIDR" in done.stdout) == (0, True, True)
    assert sorted(path.name for path in model.iterdir()) == ["card.json", "model.onnx"]
    card = read_card(model)
    assert card.training["runs"] == {"training": 2, "validation": 1, "test": 1}
    assert card.training["command"].startswith("gammasift train drives.h5 --method mlp")
    assert str(tmp_path.parent) not in (model / "card.json").read_text()

    search = ["search", labelled, "--model", model, "--radai-csv", alarms, "--json"]
    unmeasured = command(*search)
    assert (unmeasured.exit_code, "as far as this model" in unmeasured.stderr) == (2, True)
    done = command(*search, "--false-alarms-per-hour", 8)
    assert [json.loads(line)["method"] for line in done.stdout.splitlines()] == ["mlp"] * 4
    over_card = command(
        *search[:4], "--radai-csv", model / "card.json", "--false-alarms-per-hour", 8
    )
    assert (over_card.exit_code, read_card(model)) == (2, card)
    assert command("score", alarms, labelled).exit_code == 0

    before = (model / "model.onnx").read_bytes()
    assert (command(*train, "--seed", 1).exit_code, (model / "model.onnx").read_bytes()) == (
        2,
        before,
    )


def test_the_hybrid_trains_on_files_with_several_workers(labelled, tmp_path):
    options = {"cache": tmp_path / "cache", "max_epochs": 2, "workers": 2}
    card = train_model(labelled, method="hybrid", out=tmp_path / "model", **options)
    assert set(card.thresholds) == {"all", "radai"}
    waterfall = survey(place("Co-60", 150, 20))
    (result,) = search_runs(waterfall, model=tmp_path / "model", false_alarms_per_hour=4)
    best = max(result.alarms, key=lambda alarm: alarm.score)
    assert (result.method, best.label) == ("hybrid", "Co-60")


def test_onnx_agrees_with_pytorch_for_the_hybrid(tmp_path):
    judged, named = examples_of(*varied_run((1, 3), {"Cs-137": 1, "DU": 1}, 60), "all")
    for network, examples, names in [
        (Judge(judged["series"].shape[1:], judged["scalars"].shape[1], 8), judged, 2),
        (Ranker(named["costs"].shape[2], named["summary"].shape[1], 16), named, 3),
    ]:
        inputs = dict(list(examples.items())[:names])
        export(network.eval(), {name: one[:2] for name, one in inputs.items()}, tmp_path / "x")
        expected = network(*map(torch.tensor, inputs.values())).detach().numpy()
        assert Network(tmp_path / "x")(expected.shape[1:], **inputs) == pytest.approx(
            expected, abs=0.01
        )


def _regression(fail_in_epoch=None):
    epochs = []

    def load(index):
        inputs = np.random.default_rng(index).normal(size=(64, 3)).astype(np.float32)
        return [inputs, inputs.sum(axis=1), np.ones(64, np.float32)]

    def training(size, rng):
        epochs.append(None)
        if len(epochs) == fail_in_epoch:
            raise KeyboardInterrupt
        return shuffled_batches(load, 4, size, rng)

    def build():
        return torch.nn.Sequential(torch.nn.Dropout(0.2), torch.nn.Linear(3, 1))

    def loss(network, batch):
        return (network(batch[0])[:, 0] - batch[1]) ** 2

    return Problem(build, loss, training, partial(shuffled_batches, load, 1))


@pytest.mark.parametrize("more", [{}, {"averaging": 0.5}])
def test_an_interrupted_training_ends_exactly_as_an_unbroken_one(more, tmp_path):
    settings = {"learning_rate": 0.05, "weight_decay": 0.0, "batch_size": 16, **more}
    unbroken, record = fit(_regression(), settings, Budget(), 0, tmp_path / "a.npz")
    assert (record["stopped_at"], record["epochs"]) == ("plateau", record["best_epoch"] + 7)
    with pytest.raises(KeyboardInterrupt):
        fit(_regression(record["epochs"] - 1), settings, Budget(), 0, tmp_path / "b.npz")
    # Only two epochs are left, so a third would mean that work was redone.
    resumed, again = fit(_regression(3), settings, Budget(), 0, tmp_path / "b.npz")
    assert torch.equal(resumed[1].weight, unbroken[1].weight)
    with np.load(tmp_path / "a.npz") as one, np.load(tmp_path / "b.npz") as other:
        assert np.array_equal(one["network/1.weight"], other["network/1.weight"])
    assert again["validation_loss"] == record["validation_loss"]


def test_a_killed_tune_resumes_with_its_trials(labelled, tmp_path, monkeypatch):
    out = tmp_path / "tuned"
    tune = ["tune", labelled, "--method", "cnn", "--out", out, "--cache", tmp_path / "cache"]
    tune += ["--max-minutes", 0.005, "--false-alarms-per-hour", 8, "--workers", 1]

    def trials(state="COMPLETE"):
        storage = f"sqlite:///{out / 'study.db'}"
        (name,) = optuna.get_all_study_names(storage)
        found = optuna.load_study(study_name=name, storage=storage).trials
        return [(x.number, x.params, x.value) for x in found if x.state.name == state]

    words = [sys.executable, "-m", "gammasift", *map(str, tune), "--trials", "50"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("Trial 2:") for line in process.stderr)
        time.sleep(0.1)  # for its first heartbeat
        process.kill()
    before = trials()
    assert len(before) >= 2
    assert not (out / "card.json").exists()
    monkeypatch.setattr("gammasift.train.tuning._SILENCE_S", 1)
    time.sleep(2)
    assert command(*tune, "--trials", len(before) + 1).exit_code == 0
    after = trials()
    assert (after[:-1], read_card(out).training["tuning"]["trials"]) == (before, len(after))
    assert [params for _, params, _ in trials("FAIL")] == [after[-1][1]]  # taken up again
    assert read_card(out).settings == max(after, key=lambda trial: trial[2])[1]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train --method nmf", "choose from hybrid"),
        ("tune --method hybrid", "choose from mlp"),
        ("train --method cnn --set rows", "NAME=VALUE"),
        ("train --method cnn --set rows=7", "one of 3, 4"),
        ("train --method cnn --set heads=2", "no setting"),
        ("train --method cnn --set dropout=nan", "from 0 to"),
        ("train --method vit --set bins=64", "4 times patch"),
        ("train --method cnn --runs 2", "from 3"),
        ("train --method cnn --max-epochs 0", "at least 1 epoch"),
        ("train --method hybrid --detector nai-3x3", "does not apply"),
        ("train --method mlp --runs 3 --duration-s 20 --workers 1", "give more runs"),
        ("tune --method mlp --runs 3 --duration-s 20 --workers 1", "can't show"),
        ("tune --method mlp --trials 0", "at least 1"),
    ],
)
def test_misuse_is_named(words, cause, tmp_path):
    done = command(*words.split(), "--out", tmp_path / "out", "--cache", tmp_path / "cache")
    assert (done.exit_code, cause in done.stderr) == (2, True), done.stderr


def test_bad_files_and_storage_are_named(labelled, tmp_path):
    folders = ["--method", "mlp", "--out", tmp_path / "out", "--cache", tmp_path / "cache"]
    (tmp_path / "notes.txt").write_text("no truth here")
    done = command("train", tmp_path / "notes.txt", *folders)
    assert (done.exit_code, "notes.txt: only a file in RADAI's layout" in done.stderr) == (1, True)
    assert "given twice" in command("train", labelled, labelled, *folders).stderr
    storage = ["--storage", "nonsense://me:secret@/x", "--false-alarms-per-hour", 8, "--workers", 1]
    done = command("tune", labelled, *folders, *storage)
    assert (done.exit_code, "can't be opened" in done.stderr) == (2, True)
    assert "secret" not in done.stderr


def test_a_missing_extra_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(SettingError, match=r"pip install '\.\[train\]'"):
        train_model(method="cnn", out=tmp_path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "newer gammasift"),
        ({"labels": 7}, "wrong type"),
        ({"labels": ["background", "<b>"]}, "its labels"),
        ({"labels": ["background", "Co-60"]}, "wrong shape"),
        ({"settings": {"row_s": 1e-9, "rows": 3, "bins": 256}}, "a window needs"),
        ({"settings": {"row_s": 2, "rows": 4, "bins": 256}}, "can't be run"),
        ({"thresholds": {}}, "no thresholds"),
        ({"thresholds": {"radai": {"scores": [2, 1], "per_hour": [1, 0.1]}}}, "must rise"),
        ({"thresholds": {"radai": []}}, "damaged"),
    ],
)
def test_a_damaged_model_is_refused(change, cause, tmp_path):
    folder = shutil.copytree(SHIPPED / "vit", tmp_path / "model")
    record = json.loads((folder / "card.json").read_text())
    (folder / "card.json").write_text(json.dumps(record | change))
    with pytest.raises(InputError, match=cause):
        search_runs(survey(duration_s=30), model=folder)


def test_a_model_is_for_its_own_method(tmp_path):
    with pytest.raises(SettingError, match="holds a model for 'vit'"):
        search_runs("unread.h5", method="cnn", model=SHIPPED / "vit")
    with pytest.raises(InputError, match="not a model folder"):
        search_runs("unread.h5", model=tmp_path)


def test_a_search_needs_no_pytorch_and_leaves_nothing_for_telemetry(tmp_path):
    code = """import sys, gammasift
rows, _ = next(gammasift.simulate_runs(conditions=gammasift.Conditions(300, sources_per_hour=40)))
for method in ("hybrid", "cnn"):
    gammasift.search_runs(rows, method=method)
print(sorted({"onnxruntime", "torch", "onnx", "optuna"} & set(sys.modules)))"""
    inherited = {k: v for k, v in os.environ.items() if k not in ("ORT_DISABLE_TELEMETRY", "CI")}
    home = inherited | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, env=home)
    assert (printed.strip(), list(tmp_path.iterdir())) == ("['onnxruntime']", [])
