import numpy as np
import pytest
from sklearn.ensemble import (
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import export_text

from hugiml.nested_cv.units import inspection_units

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(120, 4))
Y = np.digitize(X[:, 0] + X[:, 1] + RANDOM.normal(size=120) / 2, [-0.7, 0.7])


@pytest.mark.parametrize(
    "kind", [RandomForestClassifier, ExtraTreesRegressor, GradientBoostingClassifier]
)
def test_scikit_learns_trees_count_the_conditions_on_their_printed_paths(kind):
    fitted = kind(n_estimators=3, max_depth=4, random_state=0).fit(X, Y)
    trees = np.array(fitted.estimators_, dtype=object).ravel()
    lines = "".join(map(export_text, trees)).splitlines()
    leaves = [line for line in lines if "feature" not in line]
    assert inspection_units(fitted) == sum(line.count("|") - 1 for line in leaves)


def test_xgboost_counts_the_paths_of_its_node_table():
    fitted = pytest.importorskip("xgboost").XGBClassifier(n_estimators=5, n_jobs=1).fit(X, Y)
    nodes = fitted.get_booster().trees_to_dataframe().set_index("ID")

    def conditions(node, depth):
        row = nodes.loc[node]
        if row.Feature == "Leaf":
            return depth
        return conditions(row.Yes, depth + 1) + conditions(row.No, depth + 1)

    assert inspection_units(fitted) == sum(conditions(f"{tree}-0", 0) for tree in range(15))


@pytest.mark.parametrize("min_child_samples", [5, 500])
def test_lightgbm_counts_the_paths_of_its_node_table(min_child_samples):
    booster = pytest.importorskip("lightgbm").LGBMClassifier
    fitted = booster(n_estimators=5, min_child_samples=min_child_samples, verbose=-1, n_jobs=1)
    nodes = fitted.fit(X, Y).booster_.trees_to_dataframe()
    assert inspection_units(fitted) == (nodes.node_depth[nodes.left_child.isna()] - 1).sum()


def test_a_linear_model_counts_its_nonzero_weights():
    assert inspection_units(make_pipeline(StandardScaler(), Lasso(0.2)).fit(X, Y)) == 2
    assert inspection_units(OneVsRestClassifier(LogisticRegression()).fit(X, Y)) == 12


def test_rulefit_counts_the_conditions_of_its_listed_terms():
    rulefit = pytest.importorskip("imodels").RuleFitRegressor
    fitted = rulefit(n_estimators=10, max_rules=None, alpha=0.01, random_state=0).fit(X, Y)
    terms = fitted.visualize().rule
    assert inspection_units(fitted) == sum(term.count(" and ") + 1 for term in terms) > len(terms)


def test_an_unknown_model_has_no_size_unless_it_states_one():
    fitted = KNeighborsClassifier().fit(X, Y)
    assert inspection_units(fitted) is None
    assert inspection_units(OneVsRestClassifier(fitted).fit(X, Y)) is None
    fitted.inspection_units_ = 7
    assert inspection_units(fitted) == 7
