import subprocess
import sys

import pytest

import fisherlens
from fisherlens.core.methods.registry import OPTIONS, find_method, parse_options
from tests.core.made import iris


def test_every_method_has_options():
    assert all(find_method(name).fit for name in OPTIONS)


@pytest.mark.parametrize("method", OPTIONS)
def test_defaults_are_described_and_survive_storage(method):
    options = parse_options(method, {})
    assert parse_options(method, options.model_dump(mode="json")) == options
    fields = OPTIONS[method].model_fields
    assert [name for name, field in fields.items() if not field.description] in ([], ["method"])


def test_a_forms_strings_are_understood():
    form = {
        "shrinkage": "0.1",
        "n_components": "2",
        "priors": '{"a": 1}',
        "cv": " ",
        "solver": "householder",
    }
    options = parse_options("divergence", form)
    assert (options.shrinkage, options.n_components, options.priors) == (0.1, 2, {"a": 1})
    assert (options.cv, options.reflections) == (None, 1)
    assert parse_options("divergence", options.model_dump(mode="json")) == options


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "pca"}, "no method 'pca'"),
        ({"shrinkge": 0}, "Did you mean 'shrinkage'"),
        ({"pooling": 0.1}, "does not use the option 'pooling'"),
        ({"alpha": 1}, "does not use the option 'alpha'"),
        ({"solver": "paper", "shrinkage": 0.5}, "does not use the option 'shrinkage'"),
        ({"method": "divergence", "reflections": 1}, "does not use the option 'reflections'"),
        ({"method": "divergence", "solver": "householder", "reflections": 3}, "at most 2"),
        ({"method": "divergence", "n_components": 5}, "at most 4"),
        ({"solver": "lbfgs"}, "`solver` cannot be 'lbfgs'"),
        ({"shrinkage": 1.5}, "`shrinkage` cannot be 1.5"),
        ({"shrinkage": "nan"}, "`shrinkage` cannot be 'nan'"),
        ({"n_components": 0}, "`n_components` cannot be 0"),
        ({"cv": 1}, "cv is 1"),
        ({"cv": 5, "groups": [0, 1, 2] * 50}, "only 3 groups"),
        ({"priors": "{oops"}, "`priors` cannot be"),
        ({"priors": {0: 1, 1: 1, 2: -1}}, "`priors.2` cannot be"),
        ({"priors": {0: 1, 1: 1}}, "lacks class '2'"),
        ({"priors": {0: 1, 1: 1, 2: 1, 3: 1}}, "names '3'"),
    ],
)
def test_a_bad_option_is_refused_by_name(options, message):
    with pytest.raises(fisherlens.InvalidInput, match=message):
        fisherlens.fit(*iris(), **options)


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import fisherlens", "numpy pydantic"),
        ("import fisherlens.core.methods.registry, fisherlens.core.result", "numpy scipy"),
        ("from fisherlens import fit", "fastapi redis rq polars httpx sklearn"),
    ],
)
def test_imports_stay_light(code, absent):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not set(loaded) & set(absent.split())
