"""KGpip with its skeletons from elsewhere than the generator, and all else equal.

python -m pytest -p benchmarks.kgpip.ablation benchmarks/test_automl.py -n dask \\
    --bench-budget 15s --bench-systems kgpip,kgpip-portfolio,kgpip-random
"""

from functools import partial

from hugiml import KGpip, System


def pytest_hugiml_systems():
    return [
        System(f"kgpip-{strategy}", partial(KGpip, strategy=strategy), reads_text=True)
        for strategy in ("portfolio", "random")
    ]
