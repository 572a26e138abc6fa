"""No door holds a copy of the options, the validation or the mathematics."""

import re
import subprocess
import sys

import pytest

import fisherlens
from fisherlens.sklearn import Discriminant
from tests.harness import FISHERLENS, ROOT, WINE, blobs, environment

PACKAGE = ROOT / "app" / "fisherlens"
DOORS = ["report", "client", "cli", "sklearn.py", "api/tensors.py", "api/routes/inference.py"]

NEW_METHOD = """
import sys
from typing import Literal
from pydantic import Field
from fisherlens.core.methods.registry import OPTIONS
from fisherlens.core.options.base import Options

class Novel(Options):
    '''A method that no door has heard of.'''
    method: Literal["novel"] = "novel"
    step_size: int = Field(3, description="How far to go.")

OPTIONS["novel"] = Novel
"""
SHOW = {
    "command line": "from fisherlens.cli import main; sys.argv[1:] = 'fit', '-h'; main()",
    "estimator": "from fisherlens.sklearn import *; help(Discriminant(step_size=1))",
    "form": """
from fisherlens.api.forms import fit_form
from fisherlens.jobs.replies import Page
from fisherlens.report.pages import home_page
print(home_page(Page(items=[], next=None), fit_form(), is_first=True).text)
""",
}


@pytest.mark.parametrize("door", SHOW)
def test_a_newly_declared_option_appears(door):
    shown = subprocess.check_output([sys.executable, "-c", NEW_METHOD + SHOW[door]], text=True)
    assert re.search("step[-_]size", shown)
    assert "How far to go." in shown


def test_every_door_refuses_in_the_library_s_words(client, service):
    refusals = []
    for attempt in (
        lambda: fisherlens.fit(*blobs(), shrinkage="2"),
        lambda: Discriminant(shrinkage="2").fit(*blobs()),
        lambda: client.fit(*blobs(), shrinkage="2"),
    ):
        with pytest.raises(fisherlens.FisherlensError) as raised:
            attempt()
        refusals.append(str(raised.value))
    command = [*FISHERLENS, "fit", WINE, "--shrinkage", "2", "--url", service.url]
    printed = subprocess.run(command, env=environment(), capture_output=True, text=True).stderr
    assert {*refusals} == {printed.removeprefix("fisherlens: ").strip()}


def test_no_door_does_linear_algebra():
    paths = [path for door in DOORS for path in PACKAGE.glob(door + "/*.py" * ("." not in door))]
    assert len(paths) > len(DOORS)
    algebra = re.compile(r"scipy|linalg|einsum|matmul|\.dot\(| @ ")
    assert [path.name for path in paths if algebra.search(path.read_text())] == []
