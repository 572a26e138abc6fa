"""One spelling of labels, and one rule for which spellings are one class."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fisherlens
from fisherlens import InvalidInput
from fisherlens.core.data.labels import match_labels
from fisherlens.core.methods.registry import parse_options
from fisherlens.core.shards.planning import merge_outlines
from tests.core.made import table
from tests.core.test_shards import fit_parts, sample_of


@pytest.mark.parametrize(
    ("labels", "classes", "expected"),
    [
        (["Oak", "ELM", "fir"], ["elm", "oak"], ["oak", "elm", "fir"]),
        (["TRUE", "False"], ["false", "true"], ["true", "false"]),
        (["0.5", "1.0", "02"], ["0.50", "1", "2"], ["0.50", "1", "2"]),
        (["a", "A"], ["a"], ["a", "A"]),
        (["Oak"], ["oak", "OAK"], ["Oak"]),
        (["1.1", "10"], ["1.1", "1.10", "1"], ["1.1", "10"]),
    ],
)
def test_spellings_match_unless_a_side_has_both(labels, classes, expected):
    assert match_labels(labels, classes) == expected


def test_score_priors_and_adaptation_match_alike():
    X, y = table()
    names = np.array(["elm", "fir", "oak"])[y]
    model, shouted = fisherlens.fit(X, names), np.char.upper(names)
    assert model.score(X, shouted) == model.score(X, names)
    adapted = [fisherlens.fit(X, each, "mlse", source=model).result for each in (names, shouted)]
    assert adapted[0] == adapted[1]
    found = fisherlens.fit(X, names, priors={"Oak": 2, "Elm": 1, "Fir": 1})
    assert_allclose(found.gaussians.priors, [0.25, 0.25, 0.5])


def test_shards_share_their_booleans_but_not_their_letters():
    X, y = table(sizes=(40, 40))
    for second, count in ((["True", "False"], 2), (["T", "F"], 4)):
        first = ["true", "false"] if count == 2 else ["t", "f"]
        parts = [sample_of(X, np.array(names)[y]) for names in (first, second)]
        model, _ = fit_parts(parts, parse_options("lda", {}), 0.5)
        assert len(model.classes) == count
        assert tuple(merge_outlines(part.outline() for part in parts).counts) == model.classes


def test_a_rounded_measurement_is_no_label():
    X, _ = table()
    with pytest.raises(InvalidInput, match="a measurement"):
        fisherlens.fit(X, np.arange(len(X)) % 90 / 4)
