"""Runs fisherlens and each peer on the same data, checks that they agree, and prints the ratios.

FISHERLENS_TEST_DATA names the folder of real data sets, and FASHION_MNIST the folder of that
set's gzip files if it is not Debian's.
"""

import argparse

import pytest

from benchmarks import accuracy, choice, fits, load, serving, shifts, survey, trust
from benchmarks.measure import describe_machine, print_header

COMPARISONS = {
    "fisher": fits.fisher,
    "divergence": fits.divergence,
    "min-error": fits.min_error,
    "mlse": fits.mlse,
    "upload": serving.upload_to_w,
    "small-job": serving.small_job,
    "transform": serving.transform,
}
OTHERS = {
    "accuracy": accuracy.main,
    "choice": choice.main,
    "trust": trust.main,
    "shifts": shifts.main,
    "survey": survey.main,
    "load": load.main,
}

parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
parser.add_argument("names", nargs="*", help=f"any of {', '.join(COMPARISONS | OTHERS)}; or all")
names = parser.parse_args().names or [*COMPARISONS, *OTHERS]
if unknown := set(names) - {*COMPARISONS, *OTHERS}:
    parser.error(f"there is no benchmark {unknown.pop()!r}")

print(describe_machine(), end="\n\n")
if COMPARISONS.keys() & names:
    print_header()
for name, run in (COMPARISONS | OTHERS).items():
    if name in names:
        try:
            run()
        except pytest.skip.Exception as reason:
            print(f"{name} skipped: {reason}")
