"""Loads the code of a job once in the parent, so that no child pays for its first use."""

import numpy as np

from fisherlens.core.data.sample import Sample
from fisherlens.core.fitting import fit_sample
from fisherlens.core.methods.registry import DEFAULT_METHOD, import_methods, parse_options
from fisherlens.jobs.outputs import output_files


def warm_up() -> None:
    """Only the default method is run, so that no other can keep a worker from starting."""
    import_methods()
    y = np.arange(30) % 3
    X = np.random.default_rng(0).normal(size=(30, 3)) + np.eye(3)[y]
    sample = Sample(X, y, classes=("a", "b", "c"), features=("1", "2", "3"))
    output_files(fit_sample(sample, parse_options(DEFAULT_METHOD, {"cv": 2})), sample)
