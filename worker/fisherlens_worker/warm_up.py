"""Runs the code of a job once in the parent, so that no child pays for its first use."""

import numpy as np

from fisherlens.core.data.sample import Sample
from fisherlens.core.fitting import fit_sample
from fisherlens.core.options import OPTIONS, parse_options
from fisherlens.jobs.outputs import output_files


def warm_up() -> None:
    y = np.arange(30) % 3
    X = np.random.default_rng(0).normal(size=(30, 3)) + np.eye(3)[y]
    sample = Sample(X, y, classes=("a", "b", "c"), features=("1", "2", "3"))
    source = fit_sample(sample, parse_options("lda", {}))
    for method, options in OPTIONS.items():
        model = fit_sample(
            sample,
            parse_options(method, {"cv": 2}),
            source=source if options.needs_source else None,
        )
        output_files(model, sample, None)
