import subprocess
import sys
from pathlib import Path

import numpy as np

from tests.core.made import table


def test_the_script_draws_the_three_figures(tmp_path):
    X, y = table(d=12)
    np.savetxt(tmp_path / "sat.trn", np.column_stack([X, y + 1]))
    script = Path(__file__).parents[2] / "scripts/figures.py"
    subprocess.run([sys.executable, script, tmp_path / "sat.trn", "--out", tmp_path], check=True)
    drawn = sorted(path.name for path in tmp_path.glob("*.png"))
    assert drawn == ["figure-1.png", "figure-2a.png", "figure-2b.png"]
