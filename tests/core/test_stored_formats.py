"""Files of every format open whole. No fixture is rewritten: a new format gets its own."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fisherlens
from fisherlens.core.methods.registry import parse_options
from fisherlens.core.model.migrations import MODEL, SHARD
from fisherlens.core.shards.joint_fit import fit_shards
from fisherlens.core.shards.summary import ShardSummary
from tests.harness import blobs

FOLDER = Path(__file__).with_name("formats")


def expected(number):
    return json.loads((FOLDER / f"expected-{number}.json").read_text())


@pytest.mark.parametrize("number", range(1, MODEL.number + 1))
def test_a_model_answers_as_it_did_and_can_be_a_source(number):
    old, saved = expected(number), fisherlens.load(FOLDER / f"model-{number}.npz")
    rows = np.array(old["rows"], float)
    for model in (saved, fisherlens.Model.from_bytes(saved.to_bytes())):
        assert_allclose(model.transform(rows), np.array(old["Y"], float), atol=1e-12)
        assert_allclose(
            model.predict_proba(rows), np.array(old["probabilities"], float), atol=1e-12
        )
        assert model.predict(rows).tolist() == old["labels"]
        assert_allclose(model.answer(rows).typicality, old.get("typicality", np.nan))
    scene, labels = blobs(n=300, d=3)[0] + 1, np.arange(300) % 3 * 10
    for method in ("mlse", "mlest"):
        adapted = fisherlens.fit(scene, labels, method, source=saved)
        assert adapted.score(scene, labels).error <= saved.score(scene, labels).error


def test_a_model_of_the_first_format_labels_every_row_and_says_why_it_cannot_reject():
    model = fisherlens.load(FOLDER / "model-1.npz")
    assert None not in model.predict(np.full((5, 3), 1e6)).tolist()
    with pytest.raises(fisherlens.InvalidInput) as refusal:
        model.predict(np.ones((1, 3)), reject=0.05)
    assert refusal.value.code == "no_typicality"


@pytest.mark.parametrize("number", range(1, SHARD.number + 1))
def test_a_shard_that_was_gathered_before_an_upgrade_is_fitted_after_it(number):
    summary = ShardSummary.from_bytes((FOLDER / f"shard-{number}.npz").read_bytes())
    model, _, _ = fit_shards([summary], (), parse_options("lda", {}))
    assert_allclose(model.W, expected(min(number, 2))["shard_W"])  # later ones have the same rows


def test_a_model_with_categories_and_every_preparation_answers_as_it_did():
    old = json.loads((FOLDER / "expected-steps.json").read_text())
    model = fisherlens.load(FOLDER / "model-steps.npz")
    assert_allclose(model.transform(old["rows"]), old["Y"], atol=1e-12)
    assert_allclose(model.transform(np.array(old["codes"], float)), old["Y"], atol=1e-12)
