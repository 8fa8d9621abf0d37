import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from hugiml.stats import elo
from hugiml.stats.measures import measures, wins_of
from hugiml.stats.scores import DatasetScores, Scale, ScoreTable

LOSS = Scale(lower_is_better=True, best=0)


def table_of(errors, scale=LOSS):
    """From a (models, folds) array for each dataset, with NaN for a failure."""
    models = [f"m{i}" for i in range(len(errors[0]))]
    datasets = [
        {m: [] if np.isnan(row).any() else list(row) for m, row in zip(models, part, strict=True)}
        for part in errors
    ]
    return ScoreTable(models, [DatasetScores(folds, scale=scale) for folds in datasets])


@pytest.fixture
def errors():
    """Five models on nine datasets of one to three folds, with ties."""
    rng = np.random.default_rng(0)
    skill = np.linspace(0, 0.2, 5)[:, None]
    return [np.round(skill + rng.uniform(0.1, 0.5, (5, 1 + d % 3)), 1) for d in range(9)]


def games_won(errors):
    """(models, models): how often the row beats the column. A dataset's folds share one game."""
    won = sum(((np.sign(e[None] - e[:, None]) + 1) / 2).mean(axis=2) for e in errors)
    return won * (1 - np.eye(len(won)))


def test_elo_equals_a_logistic_regression_on_the_games(errors):
    won = games_won(errors)
    winners, losers = np.nonzero(won)
    X = np.eye(5)[winners] - np.eye(5)[losers]
    fit = LogisticRegression(C=1e7, fit_intercept=False, tol=1e-10).fit(
        np.vstack([X, -X]), np.repeat([1, 0], len(X)), np.tile(won[winners, losers], 2)
    )
    expected = 400 / np.log(10) * (fit.coef_[0] - fit.coef_[0, 2]) + 1000
    np.testing.assert_allclose(measures(table_of(errors), anchor=2)["elo"], expected, atol=0.01)
    assert measures(table_of(errors))["elo"].mean() == pytest.approx(1000)


def test_elo_equals_choix(errors):
    strengths = pytest.importorskip("choix").ilsr_pairwise_dense(games_won(errors))
    expected = 1000 + 400 / np.log(10) * (strengths - strengths.mean())
    np.testing.assert_allclose(measures(table_of(errors))["elo"], expected, atol=0.01)


@pytest.mark.parametrize("unbeaten", [False, True])
def test_measures_equal_bencheval(errors, unbeaten):
    evaluator = pytest.importorskip("bencheval.evaluator").BenchmarkEvaluator(
        seed_column="fold", columns_to_agg_extra=[]
    )
    for part in errors if unbeaten else []:
        part[0] = 0.01
    rows = [
        (f"d{d}", f"m{m}", fold, error)
        for d, part in enumerate(errors)
        for (m, fold), error in np.ndenumerate(part)
    ]
    theirs = evaluator.leaderboard(
        pd.DataFrame(rows, columns=["task", "method", "fold", "metric_error"]),
        elo_kwargs={"calibration_framework": "m2", "calibration_elo": 1000, "BOOTSTRAP_ROUNDS": 1},
    ).sort_index()
    ours = measures(table_of(errors), anchor=2)
    np.testing.assert_allclose(ours["elo"], theirs.elo, rtol=1e-3)
    np.testing.assert_allclose(ours["win_rate"], theirs.winrate, atol=1e-6)
    np.testing.assert_allclose(ours["improvability"], theirs.improvability)


@pytest.mark.parametrize("models", [2, 40])
def test_a_strict_order_on_every_dataset_gives_finite_ratings_in_that_order(models):
    ratings = elo.ratings(np.tile(np.arange(models)[:, None], 30))
    assert np.isfinite(ratings).all()
    assert (np.diff(ratings) > 1000).all()


def test_a_score_is_measured_by_its_distance_from_the_best_possible():
    aucs = [np.array([[0.9], [0.8], [0.6]]), np.array([[1.0], [1.0], [0.5]])]
    ours = measures(table_of(aucs, Scale(best=1)))
    assert ours["improvability"] == pytest.approx([0, 0.25, 0.875])
    assert ours["normalised_score"] == pytest.approx([1, 0.5, 0])
    assert ours["win_rate"] == pytest.approx([0.875, 0.625, 0])
    assert np.isnan(measures(table_of(aucs, Scale()))["improvability"]).all()


def test_failing_improves_no_measure(errors):
    before = measures(table_of(errors))
    for d, model in np.ndindex(9, 5):
        changed = [part.copy() for part in errors]
        changed[d][model] = np.nan
        after = measures(table_of(changed))
        for name, sign in {"elo": 1, "win_rate": 1, "normalised_score": 1}.items():
            assert sign * after[name][model] <= sign * before[name][model] + 1e-6
        assert after["improvability"][model] > before["improvability"][model]


def test_elo_intervals_cover_the_population_and_need_enough_datasets():
    rng = np.random.default_rng(0)
    wins = wins_of(table_of(list(rng.normal(np.linspace(0, 1, 12), 1, (400, 12))[:, :, None])))
    truth = elo.ratings(wins, anchor=0)
    drawn = np.array([elo.rating_intervals(rng.choice(wins, 10, axis=1), 0) for _ in range(12)])
    assert ((drawn[..., 0] <= truth) & (truth <= drawn[..., 1]))[:, 1:].mean() > 0.88
    assert np.isnan(elo.rating_intervals(wins[:, : elo.FEWEST_DATASETS - 1], 0)).all()
