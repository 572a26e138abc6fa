import re

import pandas as pd
import pytest

from tests.harness import ROOT, WINE


def test_the_example_of_rejected_rows_runs(capsys):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/trust.md").read_text(), re.DOTALL)
    exec(example, {})
    printed = capsys.readouterr().out
    assert "[None None None]" in printed
    assert "drifted" in printed


@pytest.mark.parametrize(("name", "count"), [("client.md", 1), ("integrations.md", 2)])
def test_the_python_examples_run(name, count, service, wine, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(WINE.parent)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FISHERLENS_URL", service.url)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / name).read_text(), re.DOTALL)
    assert len(examples) == count
    for example in examples:
        names = {"job_id": wine.id, "X": pd.read_csv(WINE).iloc[:, :-1]}
        exec(example.replace("127.0.0.1:8000", service.url.removeprefix("http://")), names)
        assert names["Y"].shape == (178, 2)
