"""`hugiml stats`, on tables as people have them."""

import json
from pathlib import Path

import pytest

TABLE = "dataset,model,score\n001,a,0.9\n001,NA,0.75\n1,a,0.5\n1,NA,0.25\n"
WIDE = "dataset,a,NA\n001,0.9,0.75\n1,0.5,0.25\n"


@pytest.fixture
def stats(hugiml):
    def run(text, *options):
        Path("s.csv").write_bytes(text.encode())
        return hugiml("stats", "s.csv", *options)

    return run


@pytest.fixture
def entry(stats):
    def read(text, *options):
        status, output = stats(text, "--json", *options)
        assert status == 0, output
        return json.JSONDecoder().raw_decode(output)[0]

    return read


def with_column(name, value):
    return TABLE.replace("\n", f",{value}\n").replace(f"score,{value}", f"score,{name}")


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeffOur results\r\n\r\n" + TABLE.replace("\n", "\r\n\r\n"),
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t").replace("dataset\tmodel\tscore", "Dataset\t Model\tSCORE"),
    ],
)
def test_stats_reads_tables_as_people_save_them(entry, text):
    found = entry(text)
    assert (found["n_datasets"], found["mean_scores"]) == (2, {"a": 0.7, "NA": 0.5})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("dataset,model,score\n", "no rows"),
        (TABLE + "1,a,0.6\n", "'a' has several rows for '1'"),
        (TABLE + "2,a,good\n", "'a' on '2' is 'good'"),
        (TABLE + "2,a,inf\n", "'a' on '2' is 'inf'"),
        (TABLE + "2,A,0.5\n", "also spelled"),
        (TABLE + "2,,0.5\n", "has no model"),
        ("dataset,model,x,y\nd,a,1,2\n", "with --score; the table has 'x' and 'y'"),
        ("dataset,approach,auc\nd,a,0.5\nd,b,0.6\n", "Name it with --model"),
        ("dataset,model,score,status\nd,a,0.5,ok\nd,b,0.9,diverged\n", "'diverged' is unknown"),
        ("dataset,model,fold,score\nd,a,0,0.5\nd,a,1,0.1\nd,b,0,0.4\n", "'b' lacks some"),
        ("dataset,model,rmse\nd,a,-0.5\nd,b,-0.9\n", "may be negated"),
        ("dataset,a,b\nd,0.5,0.4\ne,0.9 to 1,0.3\n", "'a' on 'e' is '0.9 to 1'"),
        ("dataset,IR,a,b\nd,9.5,0.5,0.4\ne,2.1,0.9,0.3\n", "'IR' has 9.5 on 'd'"),
        ("dataset,model,auc\nd,a,75\nd,b,0.9\n", "all or none as percentages"),
        ("a,b,c\n0.5,0.4,0.3\n0.6,0.5,0.4\n", "the rows have no names"),
        ("dataset,a AUC,b AUC,a RMSE,b RMSE\nd,0.9,0.8,1,2\n", "mixes metrics"),
        ("dataset,model,score,inner_score,tune_seconds\nd,a,1,1,1\n", "does not say what"),
        ("dataset,model,score,metric\nx,a,1,r2\ny,a,1,f1\n", "mixes metrics"),
    ],
)
def test_stats_names_what_is_wrong(stats, text, message):
    status, output = stats(text)
    assert (status, len(output.splitlines())) == (4, 1)
    assert message in output


@pytest.mark.parametrize(
    "text",
    [
        TABLE.replace("dataset,model,score", "dataset_name,classifier_name,accuracy"),
        TABLE.replace("dataset,model,score", "Task,Framework,Test AUC"),
        TABLE + "Average,a,0.7\nAverage,NA,0.5\nMean rank,a,1\nMean rank,NA,2\n",
        TABLE + "001,Mean,0.83\n1,Mean,0.375\n",
        with_column("status", "Done") + "2,a,0.1,skipped\n2,NA,,pending\n",
        WIDE,
        WIDE.replace("dataset", ""),
        "Table 2\n\n" + WIDE.replace(",", ";").replace(".", ","),
        WIDE + "Avg. (2),0.7,0.5\nWins/ties/losses,2/0/0,0/0/2\n",
        "Data set,type,rows,n,a,NA,Best,time\n"
        "x,binary,50,5,0.9,0.75,0.9,3\ny,other,70,6,0.5,0.25,0.5,4\n",
        WIDE + "Geometric mean,0.7,0.5\nAvg Acc (%),70,50\nFriedman rank,1,2\nW/T/L,2/0/0,0/0/2\n",
        "dataset,a,NA\n001,**0.9** ± 0.01,0.75 (0.02)\n1,0.5*,0.25+/-0.1\n",
        "dataset;a;NA\n001;90,0% ± 1,5%;75% ± 2%\n1;50% ± 1%;25,0%\n",
        "dataset,No.,#Attr.,a,a_std,NA,NA (sd),Improvement\n"
        "x,1,30,0.9,0.1,0.75,0.1,0.15\ny,2,8,0.5,0.1,0.25,0.1,0.25\n",
        TABLE.replace("score", "Accuracy (%)"),
        "method,x,y,average\na,0.9,0.5,0.7\nNA,0.75,0.25,0.5\n",
        "dataset,fold,a,NA\nx,1,1.0,0.75\nx,2,0.8,0.75\nx,mean,0.9,0.75\ny,1,0.5,0.25\n",
    ],
)
def test_every_layout_gives_the_same_result(entry, text):
    found = entry(text)
    assert (found["n_datasets"], found["mean_scores"]) == (2, {"a": 0.7, "NA": 0.5})


def test_what_is_left_out_is_named_and_a_baseline_called_mean_stays(stats, entry):
    assert "the rows Average" in stats(TABLE + "Average,a,0.7\nAverage,NA,0.5\n")[1]
    assert entry(TABLE + "001,mean,0.1\n1,mean,0.1\n")["mean_ranks"]["mean"] == 3
    assert entry(TABLE + "mean_2,a,0.7\nmean_2,NA,0.5\n")["n_datasets"] == 3


@pytest.mark.parametrize("mark", ["-", "—", "OOM", "timeout"])
def test_a_mark_in_place_of_a_score_is_a_failure(entry, mark):
    found = entry(WIDE + f"2,{mark},0.1\n")
    assert [(case["model"], case["dataset"]) for case in found["failures"]] == [("a", "2")]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (WIDE.replace("dataset", "RMSE"), []),
        (WIDE.replace("a,NA", "a_rmse,NA_rmse"), []),
        (WIDE.replace("a,NA", "a (log loss),NA (log loss)"), []),
        ("dataset,a AUC,NA AUC,a RMSE,NA RMSE\nd,0.9,0.8,2,1\n", ["--metric=rmse"]),
        ("dataset,model,score,rmse\nd,a,0.1,2\nd,NA,0.9,1\n", ["--metric=RMSE"]),
    ],
)
def test_a_loss_is_found_wherever_the_table_names_it(entry, text, options):
    assert entry(text, *options)["mean_ranks"] == {"NA": 1, "a": 2}


@pytest.mark.parametrize(
    "text",
    [
        "fold,a,b\n0,0.9,0.8\n1,0.8,0.75\n2,0.85,0.7\n",
        ",a,b\nFold 1,0.9,0.8\nFold 2,0.8,0.75\nFold 3,0.85,0.7\nMean,0.85,0.75\n",
        "model,fold_1,fold_2,fold_3\na,0.9,0.8,0.85\nb,0.8,0.75,0.7\n",
        "model,fold,auc\na,0,0.9\na,1,0.8\na,2,0.85\nb,0,0.8\nb,1,0.75\nb,2,0.7\n",
    ],
)
def test_folds_are_never_taken_for_datasets(entry, text):
    assert entry(text)["n_datasets"] == 1
    assert entry(text, "--folds=3")["pairs"][0]["p_value"] == pytest.approx(1 - (4.8 / 6.8) ** 0.5)


def test_any_headings_can_be_named(entry):
    text = TABLE.replace("dataset,model,score", "u,v,w")
    found = entry(text, "--dataset=u", "--model=v", "--score=w", "--better=lower")
    assert found["mean_ranks"] == {"NA": 1, "a": 2}


@pytest.mark.parametrize(
    ("metric", "best"),
    [
        *((name, "NA") for name in ["RMSLE", "MeanSquaredError", "sMAPE", "MASE"]),
        *((name, "NA") for name in ["nll", "CRPS", "Log-Loss"]),
        *((name, "NA") for name in ["cross_entropy", "mean_poisson_deviance", "brier_score"]),
        *((name, "a") for name in ["d2_absolute_error_score", "F1 score", "mean_test_accuracy"]),
        *((name, None) for name in ["out-of-time AUC", "Brier skill score", "cost", "neg_auc"]),
    ],
)
def test_a_metric_is_known_exactly_or_its_direction_is_asked_for(stats, entry, metric, best):
    for text, options in [
        (with_column("metric", metric), []),
        (TABLE.replace("score", metric), []),
        (WIDE, ["--metric", metric]),
    ]:
        if best:
            assert entry(text, *options)["mean_ranks"][best] == 1
        else:
            status, output = stats(text, *options)
            assert (status, "--better" in output) == (4, True)
            assert entry(text, *options, "--better=lower")["mean_ranks"]["NA"] == 1


def test_a_negated_loss_is_higher_is_better(entry):
    found = entry(TABLE.replace("score", "neg_log_loss").replace(",0.", ",-0."))
    assert (found["mean_ranks"]["NA"], found["improvability"]["NA"]) == (1, 0)


@pytest.mark.parametrize("column", ["rmse", "fit_seconds", "metric_error"])
def test_a_columns_own_direction_counts_and_not_its_rows_metric(entry, column):
    text = with_column("metric", "roc_auc").replace("score", column)
    assert entry(text, "--score", column)["mean_ranks"]["NA"] == 1


def test_several_metrics_are_ranked_together_on_request(entry):
    text = "dataset,model,metric,score\nx,a,auc,0.9\nx,b,auc,0.8\ny,a,rmse,5\ny,b,rmse,7\n"
    found = entry(text, "--metric=all")
    assert (found["mean_ranks"], found["mean_scores"]["a"]) == ({"a": 1, "b": 2}, None)


def test_one_datasets_folds_are_tested_only_when_their_kind_is_given(stats, entry):
    text = "dataset,fold,a,b\nx,0,0.9,0.8\nx,1,0.8,0.75\nx,2,0.85,0.7\n"
    assert entry(text)["pairs"][0]["p_value"] is None
    # t = 0.1 / (0.05 sqrt(1/3 + 1/2)), on two degrees of freedom
    assert entry(text, "--folds=3")["pairs"][0]["p_value"] == pytest.approx(1 - (4.8 / 6.8) ** 0.5)
    assert stats(text, "--folds=2")[0] == 4


@pytest.mark.usefixtures("no_drawing")
def test_it_exports_what_a_run_does(stats):
    assert stats(WIDE, "--output=out")[0] == 0
    assert {"report.html", "summary.json"} <= {path.name for path in Path("out").iterdir()}
    exported = {path.name.removeprefix("score-") for path in Path("out/export").iterdir()}
    assert exported >= {"leaderboard.tex", "pairs.tex", "critical-difference.svg", "report.md"}


@pytest.mark.parametrize("rope", ["-1", "nan", "150%", "wide"])
def test_a_bad_rope_is_refused(stats, rope):
    status, output = stats(WIDE, f"--rope={rope}")
    assert (status, "--rope takes" in output) == (4, True)
