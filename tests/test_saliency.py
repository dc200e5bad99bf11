import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from calibrate.saliency import metrics
from calibrate.saliency.guide import load_guide
from calibrate.saliency.referee import load_referee
from calibrate.training import generator, saliency
from calibrate.training.osie import HELD_OUT, TRAINING, Osie
from tests.conftest import cli


def test_metrics_on_a_worked_example():
    predicted, reference = np.array([[1.0, 3], [0, 4]]), np.array([[0.0, 1], [0, 1]])
    assert metrics.auc(predicted, np.array([[0, 0], [1, 1]])) == 0.75
    assert metrics.nss(predicted, np.array([[1, 1]])) == pytest.approx(2 / 2.5**0.5)
    assert metrics.cc(predicted, reference) == pytest.approx(1.5 / 2.5**0.5)
    assert metrics.kl(predicted, reference) == pytest.approx(0.5 * np.log(4 / 3))
    assert metrics.sim(predicted, reference) == pytest.approx(7 / 8)


@given(st.integers(0, 1000), st.floats(0.01, 100))
def test_metrics_ignore_scale_and_know_a_perfect_map(seed, scale):
    first, second = np.random.default_rng(seed).random((2, 6, 7))
    for metric, perfect in ((metrics.cc, 1), (metrics.kl, 0), (metrics.sim, 1)):
        assert metric(scale * first, second) == pytest.approx(metric(first, second))
        assert metric(first, first) == pytest.approx(perfect, abs=1e-9)
    assert metrics.auc(np.full((6, 7), scale), np.array([[2, 3]])) == 0.5


@pytest.mark.parametrize(("load", "bar"), [(load_referee, 0.82), (load_guide, 0.8)])
def test_agreement_with_human_gaze_on_unseen_photos(data, load, bar):
    assert not set(HELD_OUT) & set(TRAINING)
    assert Osie(data / "osie").evaluate(load())["CC"] >= bar


@pytest.mark.parametrize("train", [saliency.train_guide, saliency.train_referee])
def test_training_learns_a_few_photos(data, train):
    osie, few = Osie(data / "osie"), range(1001, 1005)
    assert osie.evaluate(train(osie, few, 30), few)["CC"] > 0.6


def test_generator_training_runs(data):
    patches = generator.quiet_patches([data / "rooms" / "living.jpg"], 40, np.random.default_rng(0))
    trained = generator.train(generator.torch.cat(patches), 3)
    drawn = trained(trained.sample(2))
    assert drawn.shape == (2, 3, 64, 64) and drawn.isfinite().all() and not drawn[0].equal(drawn[1])


def test_the_command_writes_grey_maps_that_peak_on_the_speaker(tmp_path, example):
    Image.fromarray(example.view[:, :777]).save(tmp_path / "é.v2.JPG")
    cli("saliency", tmp_path / "é.v2.JPG", "--output", tmp_path / "maps")
    written = Image.open(tmp_path / "maps" / "é.v2.png")
    assert (written.mode, written.size, np.max(written)) == ("L", (777, 540), 255)
    assert example.speaker[:, :777].flat[np.argmax(written)]
