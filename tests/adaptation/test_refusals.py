"""Bad input, refused before the rows are read wherever it can be."""

import numpy as np
import pytest

import fisherlens
from fisherlens.core.data.sample import Outline
from fisherlens.core.errors import InvalidInput
from fisherlens.core.fitting import check
from fisherlens.core.methods.registry import parse_options
from tests.adaptation.scenes import draw


@pytest.mark.parametrize(
    ("outline", "options", "code", "words"),
    [
        (Outline(9, ("a", "b", "d"), {}), {}, "missing_features", "'c'"),
        (Outline(9, tuple("abcd"), {"1": 2, "cloud": 1}), {}, "unknown_label", "'cloud'"),
        (Outline(0, tuple("abcd"), {}), {}, "no_rows", "no rows"),
        (Outline(3, tuple("abcd"), {}), {"form": "full"}, "too_few_rows", "3 components"),
    ],
)
def test_outline_is_enough_to_refuse(source, outline, options, code, words):
    with pytest.raises(InvalidInput, match=words) as refusal:
        check(parse_options("mlest", options), outline, source)
    assert refusal.value.code == code


def test_wide_source_has_no_diagonal_form():
    X = np.random.default_rng(0).normal(size=(20, 300))
    source = fisherlens.fit(X, np.arange(20) % 2, cv=0)
    with pytest.raises(InvalidInput, match="Set form to 'shift'"):
        check(parse_options("mlest", {"form": "diagonal"}), Outline(9, source.features, {}), source)


def test_singular_class_is_named_when_pooling_is_off():
    X, y = draw(200, 0)
    source = fisherlens.fit(X, np.where(np.arange(200) < 2, 9, y), shrinkage=0)
    with pytest.raises(InvalidInput, match="class '9' is singular"):
        check(parse_options("mlse", {"pooling": 0}), Outline(9, source.features, {}), source)


def test_huge_value_is_named_by_row(source):
    X, _ = draw(20, 0)
    X[4, 1] = -1.7e308
    with pytest.raises(InvalidInput, match="Row 5 has a value too large"):
        fisherlens.fit(X, None, "mlse", source=source)


def test_gains_need_rows_that_vary(source):
    with pytest.raises(InvalidInput, match="No feature varies"):
        fisherlens.fit(np.ones((9, 4)), None, "mlest", source=source, form="diagonal")


def test_flat_scene_has_no_plain_affine_maximum(source):
    X = np.tile(draw(2, 0)[0], (9, 1))
    with pytest.raises(InvalidInput, match="flat in some direction"):
        fisherlens.fit(X, None, "mlest", source=source, form="full", shrinkage=0)


@pytest.mark.parametrize("values", [{"estimate": "mean"}, {"estimate": []}, {"form": "full"}])
def test_bad_option_is_named(values):
    with pytest.raises(InvalidInput, match=next(iter(values))):
        parse_options("mlse", values)


@pytest.mark.parametrize("given", ["priors, means", ["priors", "means"]])
def test_estimate_is_read_from_text_or_a_list_and_survives_storage(given):
    options = parse_options("mlse", {"estimate": given})
    assert options.estimate == ("priors", "means")
    assert parse_options("mlse", options.model_dump(mode="json")) == options
