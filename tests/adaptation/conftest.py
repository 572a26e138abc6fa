import pytest

import fisherlens
from tests.adaptation.scenes import draw


@pytest.fixture(scope="package")
def source():
    return fisherlens.fit(*draw(8000, seed=0), features=list("abcd"), shrinkage=0)
