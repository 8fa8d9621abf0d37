import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hugiml import cli
from hugiml.kgpip import knowledge
from hugiml.kgpip.advice import advise
from hugiml.kgpip.knowledge import Outcome
from hugiml.kgpip.steps import Skeleton
from hugiml.kgpip_training import journal
from hugiml.kgpip_training.gathering import gather
from hugiml.kgpip_training.given_tables import GivenTables
from hugiml.results.records import CaseRecord, DatasetRecord, FoldRecord, Run, Settings
from hugiml.results.store import save_run

training = pytest.importorskip("hugiml.kgpip_training.training")


def table(n):
    """Even tables are linear and odd ones curved."""
    X = pd.DataFrame(np.random.default_rng(n).normal(size=(150, 3)), columns=list("abc"))
    return X + 5 * n, X.a**2 if n % 2 else X.a + X.b


def evaluations(winners):
    lines = []
    for n, winner in enumerate(winners):
        pipelines = [
            {"preprocessors": ["standardise"], "learner": learner, "score": 1 - loss, "loss": loss}
            | {"hyperparameters": {"penalty": n + 1}}
            for learner in ("linear", "svm", "mlp")
            for loss in [0.1 if learner == winner else 0.5]
        ]
        lines.append(json.dumps({"dataset": f"t{n}", "pipelines": pipelines}) + "\n")
    Path("e.jsonl").write_text("".join(lines))


@pytest.fixture(autouse=True)
def hugiml(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(training, "_GROUPS", 2)
    monkeypatch.setattr(training, "_STEPS", 60)
    rows = "".join(f"t{n}.csv,y,made up\n" for n in range(6))
    Path("manifest.csv").write_text("file,target,source\n" + rows)
    for n in range(6):
        X, y = table(n)
        X.assign(y=y).to_csv(f"t{n}.csv", index=False)
    return lambda line: (cli.main(["kgpip", *line.split()]), "".join(capsys.readouterr()))


def first(n, **options):
    advice = advise(*table(n), "regression", seed=0, knowledge="knowledge.npz", **options)
    return advice.suggestions[0]


def test_the_generator_learns_which_learner_suits_which_table(hugiml, monkeypatch):
    monkeypatch.setattr(training, "_GROUPS", 3)
    evaluations(["linear", "svm"] * 3)
    assert hugiml("train --evaluations e.jsonl --tables .")[0] == 0
    # Columns of the same distributions would be taken for rescaled copies, and withheld.
    assert first(10, withhold=False).skeleton == Skeleton(("standardise",), "linear")
    assert first(11, withhold=False).skeleton == Skeleton(("standardise",), "svm")
    assert {entry.source for entry in knowledge.load("knowledge.npz").tables} == {"made up"}


def test_the_scores_of_a_withheld_table_have_no_effect_on_its_advice(hugiml):
    withheld, used = [], []
    for winner in ("linear", "mlp"):
        evaluations([winner, "svm", "linear", "svm"])
        hugiml("train --evaluations e.jsonl --tables .")
        learnt = knowledge.load("knowledge.npz")
        [weights] = [g.weights for unseen, g in learnt.generators if 0 in unseen]
        withheld.append((first(0), weights["add_node_condition"].tolist()))
        used.append(
            advise(*table(0), "regression", seed=0, knowledge="knowledge.npz", withhold=False)
        )
    assert withheld[0] == withheld[1]
    assert used[0] != used[1]
    assert {"penalty": 1} not in withheld[0][0].starts


def test_tasks_from_one_table_form_a_family():
    pd.read_csv("t0.csv").rename(columns={"a": "y", "y": "a"}).to_csv("t2.csv", index=False)
    evaluations(["svm"] * 3)
    tables = gather(GivenTables(["."]), evaluations=[Path("e.jsonl")]).tables
    assert [entry.family for entry in tables] == [0, 1, 0]


def test_scripts_alone_teach_a_skeleton_and_a_start(hugiml):
    Path("a.py").write_text(
        "import pandas as pd\nfrom sklearn import decomposition, neighbors\n"
        "X = decomposition.PCA().fit_transform(pd.read_csv('a'))\n"
        "neighbors.KNeighborsClassifier(n_neighbors=7, n_jobs=8).fit(X, y)"
    )
    assert hugiml("train --scripts .")[0] == 0
    assert first(0).skeleton == Skeleton(("pca",), "neighbours")
    assert first(0).starts == [{"neighbours": 7}]


def test_a_run_gives_only_names_and_settings_that_kgpip_has():
    settings = {"num_leaves": 9, "learning_rate": "high", "subsample": 7.0, "log_max_bin": 8}
    members = [{"learner": "svm", "steps": ["pca"], "weight": 0.8}, {"learner": "Odd", "weight": 1}]
    built = [
        (0.9, {"steps": [], "learner": "lgbm", "hyperparameters": settings}),
        (0.8, {"steps": ["SimpleImputer", "StandardScaler"], "learner": "LogisticRegression"}),
        (0.7, {"learner": "ensemble", "members": members}),
        (0.0, {}),
    ]
    cases = [
        CaseRecord("t0", f"s{n}", "r2", "ok", [FoldRecord(0, score=score, pipeline=pipeline)])
        for n, (score, pipeline) in enumerate(built)
    ]
    datasets = {"t0": DatasetRecord("regression", 150, 3, "", 1)}
    save_run(
        Run("automl", settings=Settings(budgets={"5s": 5}), datasets=datasets, cases=cases), Path()
    )
    said = []
    [known] = gather(GivenTables(["."]), runs=[Path()], say=said.append).tables
    assert known.outcomes[0] == Outcome(Skeleton((), "lightgbm"), {"num_leaves": 9}, 0)
    assert [outcome.skeleton for outcome in known.outcomes[1:]] == [
        Skeleton(("standardise",), "linear"),
        Skeleton(("pca",), "svm"),
    ]
    assert said == ["skipped learners that KGpip does not have: Odd"]


def test_evaluation_resumes_after_a_cut_and_redoes_a_changed_table(hugiml, monkeypatch):
    command = "evaluate t0.csv t1.csv --target y --seconds 0.05 -o e.jsonl"
    assert hugiml(command)[0] == 0
    text = Path("e.jsonl").read_text()
    Path("e.jsonl").write_text(text[:-50])
    monkeypatch.setattr(journal, "evaluate", lambda *_: [])
    assert hugiml(command) == (0, "t0: kept\nt1: 0 pipelines\n")
    assert journal.read_evaluations(Path("e.jsonl"))["t0"] == json.loads(text.splitlines()[0])
    Path("t0.csv").write_text(Path("t2.csv").read_text())
    assert hugiml(command) == (0, "t0: 0 pipelines\nt1: kept\n")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train", "something to learn from"),
        ("train --evaluations e.jsonl", "give it with --tables"),
        ("train --evaluations t0.csv", "line 1 of t0.csv is not an evaluation"),
        ("train --graphs absent.txt", "cannot read absent.txt"),
        ("train --scripts . -o t0.csv", "must name an .npz"),
        ("evaluate t0.csv", "with --target"),
        ("evaluate absent", "no file or folder absent"),
        ("evaluate . --seconds nan", "positive number"),
        ("evaluate . -o t0.csv", "is not an evaluation"),
    ],
)
def test_bad_input_is_named_and_harms_nothing(hugiml, line, cause):
    evaluations(["svm"])
    before = Path("t0.csv").read_bytes()
    status, output = hugiml(line)
    assert status == cli.USAGE_ERROR
    assert cause in output
    assert Path("t0.csv").read_bytes() == before


def test_a_missing_extra_is_named(hugiml, monkeypatch):
    monkeypatch.setattr("hugiml.cli.kgpip.find_spec", lambda name: name != "jax")
    assert "needs jax, from the `automl` extra" in hugiml("train --scripts .")[1]
