import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fisherlens
from fisherlens import InvalidInput
from fisherlens.core.data.groups import GroupKeys
from fisherlens.core.data.sample import Outline, Sample
from fisherlens.core.fitting import estimate_memory, fit_sample
from fisherlens.core.methods.registry import parse_options
from fisherlens.core.shards.joint_fit import fit_shards
from fisherlens.core.shards.planning import (
    estimate_shard_memory,
    merge_outlines,
    row_share,
)
from fisherlens.core.shards.summary import ShardSummary, summarise
from tests.core.made import SUPERVISED, noise, table, wide


def sample_of(X, y, weights=None):
    classes, codes = np.unique(y, return_inverse=True)
    features = tuple(f"f{j}" for j in range(X.shape[1]))
    return Sample(X, codes, tuple(map(str, classes)), features, weights)


def ten_shards(X, y, weights=None):
    """Sorted by class, so most lack some; every other one has its columns reversed."""
    parts = [
        sample_of(X[rows], y[rows], None if weights is None else weights[rows])
        for rows in np.array_split(np.argsort(-y, kind="stable"), 10)
    ]
    parts[1::2] = [replace(p, X=p.X[:, ::-1], features=p.features[::-1]) for p in parts[1::2]]
    return parts


def fit_parts(parts, options, share):
    stored = (summarise(part, options, share).to_bytes() for part in parts)
    return fit_shards(map(ShardSummary.from_bytes, stored), parts, options)[:2]


@pytest.mark.parametrize(
    "options",
    [
        {"method": "gradient-lda", "shrinkage": 0.1},
        {"method": "lda", "priors": "uniform"},
        {"method": "gradient-lda", "solver": "paper", "n_components": 1, "max_iter": 5},
        {"method": "divergence", "shrinkage": 0.1},
    ],
    ids=str,
)
@pytest.mark.parametrize("share", [0.1, 1])
def test_ten_shards_give_the_single_tables_w(options, share):
    X, y = table(sizes=(500, 300, 700, 400))
    weights = np.random.default_rng(0).integers(0, 3, len(y)).astype(float)
    options = parse_options(options["method"], options | {"cv": 0})  # folds take the kept rows
    model, kept = fit_parts(ten_shards(X + 1000, y, weights), options, share)
    single = fit_sample(sample_of(X + 1000, y, weights), options)
    assert_allclose(model.W, single.W, rtol=0, atol=1e-9)
    assert_allclose(model.predict_proba(X + 1000), single.predict_proba(X + 1000), atol=1e-8)
    assert len(kept.y) == pytest.approx(share * np.count_nonzero(weights), rel=0.1)
    assert ("random sample" in " ".join(model.result.warnings)) == (share < 1)


def test_wide_shards_are_stacked():
    X, y = wide()
    parts, options = ten_shards(X, y), parse_options("lda", {})
    outline = merge_outlines(part.outline() for part in parts)
    assert outline == sample_of(X, y).outline()
    model, _ = fit_parts(parts, options, row_share(options, outline))
    single = fisherlens.fit(X, y, "lda")
    assert_allclose(model.W, single.W, atol=1e-9)
    assert model.result.validation == single.result.validation


@pytest.mark.parametrize("method", SUPERVISED)
def test_validation_on_a_sample_says_so(method):
    X, y = table(sizes=(800, 900, 700))
    model, kept = fit_parts(ten_shards(X, y), parse_options(method, {"cv": 3}), 0.1)
    assert model.result.validation.n_samples == len(kept.y)
    assert f"sample of {len(kept.y)}" in model.result.warnings[-1]
    assert "the validation" in model.result.warnings[-1]
    assert model.score(X, y).error < fisherlens.fit(X, y).score(X, y).error + 0.02


def test_shards_with_other_features_are_refused():
    outline = Outline(1000, ("a", "b"), {"x": 500, "y": 500})
    with pytest.raises(InvalidInput, match="'b', 'c'"):
        merge_outlines([outline, replace(outline, features=("a", "c"))])


def visits():
    """Three shards of the same forty people, in different orders. The classes are noise."""
    X, y = noise(0, [20, 20], 60)
    generator = np.random.default_rng(0)
    people = [generator.permutation(40) for _ in range(3)]
    return [sample_of(X[p] + generator.normal(0, 0.05, X.shape), y[p]) for p in people], people


def fit_keyed(parts, keys, share=1):
    options = parse_options("lda", {"cv": 5})
    stored = (summarise(p, options, share, k).to_bytes() for p, k in zip(parts, keys, strict=True))
    return fit_shards(map(ShardSummary.from_bytes, stored), parts, options)


def keys_of(named=False, **columns):
    values = np.column_stack(list(columns.values()))
    return GroupKeys(columns=list(columns), values=values, named=named)


@pytest.mark.parametrize("named", [False, True])
def test_a_group_holds_across_shards_though_it_repeats_in_none(named):
    parts, people = visits()
    keys = [keys_of(sample=p + 100 * i, patient=p) for i, p in enumerate(people)]
    if named:
        keys[1] = keys_of(named=True, Patient=people[1])
    model, kept, _ = fit_keyed(parts, keys)
    assert np.bincount(kept.groups).tolist() == [3] * 40
    assert model.result.validation.error > 0.3
    assert any("`group=none`" in warning for warning in model.result.warnings) != named
    assert fit_keyed(parts, [None] * 3).model.result.validation.error < 0.1


def test_keys_follow_the_rows_that_are_kept():
    parts, people = visits()
    parts[0].X[3, 0] = np.nan
    for part, person in zip(parts, people, strict=True):
        part.X[:, 1] = person
    kept = fit_keyed(parts, [keys_of(patient=p) for p in people], share=0.8).kept
    assert len(kept.y) < 119
    assert len(set(zip(kept.groups, kept.X[:, 1], strict=True))) == len(set(kept.groups))


def test_a_held_group_is_not_learnt_from_its_rows_outside_the_sample():
    X, y = noise(0, [20, 20], 60)
    person = np.arange(40).repeat(20)
    parts = [sample_of(X[person] + 0.3 * noise(i, [800], 60)[0], y[person]) for i in (1, 2, 3)]
    model = fit_keyed(parts, [keys_of(patient=person)] * 3, share=0.2).model
    assert model.result.validation.error > 0.3


def test_a_shard_without_the_group_is_named():
    parts, people = visits()
    model = fit_keyed(parts, [keys_of(patient=people[0]), None, keys_of(patient=people[2])]).model
    assert "shard 2 are not grouped by 'patient'" in " ".join(model.result.warnings)


def test_the_defaults_add_little_to_the_memory_of_a_large_table():
    outline = Outline(2 * 10**6, tuple(map(str, range(200))), {"x": 10**6, "y": 10**6})
    assert estimate_memory(parse_options("lda", {}), outline) < 1.25 * 8 * 200 * 2 * 10**6


def test_the_memory_for_shards_does_not_grow_with_their_number():
    shard = Outline(10**6, tuple(map(str, range(50))), {"x": 500_000, "y": 500_000})
    few, many = (estimate_shard_memory(parse_options("lda", {}), [shard] * n) for n in (3, 300))
    assert 8 * 50 * 10**6 < many <= few < 2 * 8 * 50 * 10**6


@pytest.mark.parametrize(
    ("method", "sizes", "d"),
    [
        ("gradient-lda", [100_000] * 3, 20),
        ("gradient-lda", [50] * 4, 20_000),
        ("gradient-lda", [4] * 500, 300),
        ("divergence", [100] * 10, 200),
    ],
)
def test_the_memory_estimate_covers_the_fit_and_is_not_far_above(method, sizes, d):
    sample, options = sample_of(*noise(0, sizes, d)), parse_options(method, {})
    tracemalloc.start()
    fit_sample(sample, options)
    peak = tracemalloc.get_traced_memory()[1] + sample.X.nbytes
    tracemalloc.stop()
    assert peak < estimate_memory(options, sample.outline()) < 4 * peak
