"""Compare a run's scores and model sizes with the published ones.

    python benchmarks/accuracy/published.py RUN_FOLDER PUBLISHED.csv

PUBLISHED.csv has the columns dataset, model, roc_auc and model_inspection_units.
"""

import argparse
from pathlib import Path

import pandas as pd

TOLERANCE = 1e-8
GAPS_SHOWN = 3


def compare(results: pd.DataFrame, published: pd.DataFrame) -> list[str]:
    """A line for each model, then its largest gaps. A case without a score disagrees."""
    cases = results.merge(published, on=["dataset", "model"])
    cases["gap"] = (cases.score - cases.roc_auc).abs().fillna(float("inf"))
    cases["same_size"] = (cases.inspection_units - cases.model_inspection_units).abs() <= TOLERANCE
    lines = []
    for model, tasks in cases.groupby("model"):
        differing = tasks[tasks.gap > TOLERANCE]
        lines.append(
            f"{model}: of {len(tasks)} tasks, {len(tasks) - len(differing)} agree in score to "
            f"{TOLERANCE:g} and {tasks.same_size.sum()} in size"
        )
        lines += [
            f"    {task.dataset}: {task.score:.10f}, published {task.roc_auc:.10f}"
            f" ({task.score - task.roc_auc:+.1e})"
            for task in differing.nlargest(GAPS_SHOWN, "gap").itertuples()
        ]
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", type=Path, help="a run's folder")
    parser.add_argument("published", type=Path, help="the published results, as CSV")
    arguments = parser.parse_args()
    lines = compare(pd.read_csv(arguments.run / "results.csv"), pd.read_csv(arguments.published))
    if not lines:
        raise SystemExit("The run has no case that was published.")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
