import runpy
from pathlib import Path

import pandas as pd

SCRIPT = Path(__file__).parents[2] / "benchmarks/accuracy/published.py"


def test_agreements_are_counted_and_a_missing_score_disagrees():
    cases = pd.DataFrame({"dataset": ["same", "off", "failed"], "model": "m"})
    results = cases.assign(score=[0.9 + 1e-9, 0.8, None], inspection_units=[4, 5, None])
    published = cases.assign(roc_auc=0.9, model_inspection_units=4)
    summary, *gaps = runpy.run_path(str(SCRIPT))["compare"](results, published)
    assert summary == "m: of 3 tasks, 1 agree in score to 1e-08 and 1 in size"
    assert [line.split(":")[0].strip() for line in gaps] == ["failed", "off"]
