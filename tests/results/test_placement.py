import json
from dataclasses import replace
from math import ceil

import numpy as np
import pandas as pd
import pytest

from hugiml.cli import main
from hugiml.errors import InputError
from hugiml.results.placement import place
from hugiml.results.records import (
    CaseRecord,
    DatasetRecord,
    FoldRecord,
    MetricRecord,
    Run,
    Settings,
)
from hugiml.results.references import reference_named
from hugiml.results.store import save_run
from hugiml.stats.measures import measures
from hugiml.stats.scores import DatasetScores, Scale, ScoreTable

METRICS = {"roc_auc": MetricRecord("higher", 1.0)}
METRICS |= dict.fromkeys(["rmse", "log_loss"], MetricRecord("lower", 0.0))


@pytest.fixture(scope="module")
def tabarena():
    return reference_named("tabarena")


@pytest.fixture
def copy_of(tabarena):
    """A run on the first datasets, whose models have the scores of those published entries."""

    def build(entries, n=3):
        run = Run(complete=True, metrics=METRICS)
        scores = tabarena.scores.set_index(["dataset", "method"])
        for name, facts in tabarena.datasets.head(n).iterrows():
            rows, test = int(facts.rows), ceil(facts.rows / 3)
            record = DatasetRecord("binary", rows, int(facts["columns"]), "", 1, one_split=True)
            run.datasets[name] = replace(
                record, split_kind="given", train_rows=rows - test, test_rows=test
            )
            for model, entry in entries.items():
                metric, error = scores.loc[(name, entry), ["metric", "metric_error"]]
                fold = FoldRecord(0, score=1 - error if metric == "roc_auc" else error)
                run.cases.append(CaseRecord(name, model, metric, "ok", [fold]))
        return run

    return build


def changed(run, name, **facts):
    return replace(run, datasets=run.datasets | {name: replace(run.datasets[name], **facts)})


def test_tabarenas_own_leaderboard_is_reproduced(shared):
    results = pd.read_csv(shared / "reference/tabarena_lite_results.csv")
    errors = results.pivot(index="method", columns="dataset", values="metric_error")
    theirs = pd.read_csv(shared / "reference/tabarena_lite_leaderboard.csv", index_col=0)
    theirs, scale = theirs.loc[errors.index], Scale(lower_is_better=True, best=0)
    datasets = [DatasetScores({m: [e] for m, e in errors[d].items()}, scale=scale) for d in errors]
    table = ScoreTable(errors.index, datasets)
    ours = measures(table, errors.index.get_loc("RF (default)"))
    # Their solver stopped early, and they tell apart errors that differ only in the last bits.
    np.testing.assert_allclose(ours["elo"], theirs.elo, atol=5.6)
    np.testing.assert_allclose(table.ranks.mean(axis=1), theirs["rank"], atol=0.07)
    np.testing.assert_allclose(ours["win_rate"], theirs.winrate, atol=0.001)
    np.testing.assert_allclose(ours["improvability"], theirs.improvability, atol=1e-12)
    np.testing.assert_allclose(1 - ours["normalised_score"], theirs["normalized-error"], atol=1e-12)


def test_the_shipped_scores_are_the_published_ones(shared, tabarena):
    theirs = pd.read_csv(shared / "reference/tabarena_lite_results.csv")
    both = tabarena.scores.merge(theirs, on=["dataset", "method", "metric", "imputed"])
    assert len(both) == 72 * 51
    np.testing.assert_allclose(both.metric_error_x, both.metric_error_y, rtol=1e-13)
    theirs = pd.read_csv(shared / "reference/published_results.csv")
    theirs["method"] = theirs.model + " (published)"
    both = reference_named("published").scores.merge(theirs, on=["dataset", "method"])
    assert len(both) == 1000
    np.testing.assert_allclose(1 - both.metric_error, both.roc_auc, atol=1e-13)


def test_a_target_in_other_units_is_refused_despite_its_task_id(copy_of, tabarena):
    run = copy_of({"mine": "CAT (default)"}, 51)
    case = next(case for case in run.cases if case.metric == "rmse")
    case.folds[0] = replace(case.folds[0], score=case.folds[0].score / 10)
    run = changed(run, case.dataset, task_id=int(tabarena.datasets.task_id[case.dataset]))
    ((name, why),) = place(run, tabarena).refused.items()
    assert (name, "other units" in why) == (case.dataset, True)


def test_a_copy_of_an_entry_gets_its_place(copy_of, tabarena):
    found = place(copy_of({"mine": "CAT (default)"}, 51), tabarena).as_json()
    assert (found["n_datasets"], found["n_entries"], found["official"]) == (51, 72, False)
    assert found["elo"]["RF (default)"] == 1000
    for key in ("elo", "rank", "interval", "improvability"):
        assert found[key]["mine"] == pytest.approx(found[key]["CAT (default)"])
    low, high = found["interval"]["mine"]
    assert 1200 < low < found["elo"]["mine"] < high < 1500
    above, below = found["neighbours"]["mine"].values()
    assert found["rank"][below] - found["rank"][above] == 2


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ({"rows": 1500}, "it has 1,500 rows"),
        ({"columns": 6}, "6 features"),
        ({"task_id": 31}, "no published dataset"),
        ({"task_id": 363612, "rows": 1500}, "it has 1,500 rows"),
        ({"task_id": 363612, "split_kind": "random"}, "not split as published"),
        ({"train_rows": 1127, "test_rows": 376}, "1,002 training and 501 test rows"),
        ({"train_rows": 500}, "not split as published"),
        ({"weighted": True}, "weights"),
    ],
)
def test_a_dataset_that_is_not_the_published_one_is_refused(copy_of, tabarena, facts, reason):
    name = "airfoil_self_noise"
    placement = place(changed(copy_of({"mine": "CAT (default)"}), name, **facts), tabarena)
    assert (len(placement.datasets), reason in placement.refused[name]) == (2, True)
    with pytest.raises(InputError, match=reason):
        place(changed(copy_of({"mine": "CAT (default)"}, 1), name, **facts), tabarena)


def test_a_task_id_matches_under_any_name_and_only_by_the_published_metric(copy_of, tabarena):
    run = copy_of({"mine": "CAT (default)"}, 1)
    run.datasets = {"wing": replace(run.datasets["airfoil_self_noise"], task_id=363612)}
    run.cases = [replace(run.cases[0], dataset="wing")]
    assert place(run, tabarena).datasets == {"wing": "airfoil_self_noise"}
    run.cases = [replace(run.cases[0], metric="r2")]
    with pytest.raises(InputError, match="scored by r2, and was published by rmse"):
        place(run, tabarena)


def test_of_the_official_repeats_only_the_published_split_counts(copy_of, tabarena):
    run = copy_of({"mine": "CAT (default)"}, 1)
    run = changed(run, "airfoil_self_noise", one_split=False)
    later = [FoldRecord(fold, score=0.0) for fold in range(1, 30)]
    run.cases = [replace(run.cases[0], folds=[*run.cases[0].folds, *later])]
    ranks = place(run, tabarena).as_json()["rank"]
    assert ranks["mine"] == ranks["CAT (default)"]


def test_failing_lowers_a_place_and_mostly_failing_forfeits_it(copy_of, tabarena):
    run = copy_of(dict.fromkeys(["whole", "once", "mostly"], "CAT (default)"), 4)
    failing = {1, 2, 5, 8}
    run.cases = [replace(c, status="error") if i in failing else c for i, c in enumerate(run.cases)]
    found = place(run, tabarena).as_json()
    assert (found["n_datasets"], found["not_placed"]) == (4, ["mostly"])
    assert found["elo"]["once"] < found["elo"]["whole"]
    assert found["interval"]["whole"] is None


def test_the_panels_published_score_ties_with_our_equal_one():
    folds = [FoldRecord(fold, score=0.99120552343) for fold in range(5)]
    run = Run(
        settings=Settings(seed=42, outer_folds=5),
        metrics=METRICS,
        datasets={"BreastCancerOriginal": DatasetRecord("binary", 569, 30, "", 1)},
        cases=[CaseRecord("BreastCancerOriginal", "lightgbm", "roc_auc", "ok", folds)],
    )
    found = place(run, reference_named("published")).as_json()
    assert found["n_entries"] == 10
    assert found["elo"]["lightgbm"] == pytest.approx(found["elo"]["lightgbm (published)"])
    with pytest.raises(InputError, match="seed 42"):
        place(replace(run, settings=Settings(seed=1, outer_folds=5)), reference_named("published"))


def test_newer_results_come_from_a_file_or_a_folder_of_them(copy_of, tabarena, tmp_path):
    kept = tabarena.scores[tabarena.scores.method == "RF (default)"]
    kept.to_csv(tmp_path / "rf.csv", index=False)
    kept.assign(method="mine", metric_error=1e-6).to_parquet(tmp_path / "new.parquet")
    kept.query("dataset == 'anneal'").assign(method="partial").to_parquet(
        tmp_path / "partial.parquet"
    )
    run = copy_of({"mine": "CAT (default)"})
    found = place(run, reference_named(str(tmp_path))).as_json()
    assert (found["rank"]["mine (published)"], found["not_placed"]) == (1, ["partial"])
    assert place(run, reference_named(str(tmp_path / "rf.csv"))).as_json()["n_entries"] == 1
    kept.drop(columns="metric").to_csv(tmp_path / "rf.csv", index=False)
    with pytest.raises(InputError, match="lacks the column 'metric'"):
        reference_named(str(tmp_path))


def test_every_output_says_that_the_place_is_unofficial(copy_of, tmp_path, capsys):
    name = "<b>$x_$"
    save_run(copy_of({name: "CAT (default)"}), tmp_path)
    assert main(["report", str(tmp_path), "--against", "tabareena"]) == 4
    assert main(["report", str(tmp_path), "--against", "tabarena"]) == 0
    assert name in json.loads((tmp_path / "summary.json").read_text())["placement"]["elo"]
    files = ("report.html", "export/report.md", "export/report.tex")
    for text in [capsys.readouterr().out, *((tmp_path / f).read_text("utf-8") for f in files)]:
        assert "is unofficial, and rests on 3 of the 51" in text
        assert "June 2026" in text
    assert "&lt;b&gt;$x_$" in (tmp_path / "export/placement-elo.svg").read_text("utf-8")
    assert (tmp_path / "export/placement-elo.pdf").read_bytes().startswith(b"%PDF")
