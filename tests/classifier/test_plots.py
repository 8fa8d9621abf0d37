import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from hugiml import HUGIMLClassifier, HUGIMLRegressor


def test_bars_show_the_model_and_say_what_they_omit(fitted, mixed_table):
    X, table = mixed_table()[0], fitted.term_table()
    left, right = Figure().subplots(2)
    fitted.plot_terms(top=4, ax=left)
    fitted.plot_contributions(X, row=5, top=2, ax=right)
    labels = [label.get_text().replace("\n", " ") for label in left.get_yticklabels()]
    assert labels == table.term[:4].tolist()
    assert f"4 most influential of {len(table) - 1} terms" in left.get_title()
    assert f"Intercept {table.weight.iloc[-1]:.4g}" in left.get_title()
    assert "class 1" in left.get_xlabel()
    total = sum(bar.get_width() for bar in right.patches)
    assert total == pytest.approx(fitted.decision_function(X)[5])
    assert (
        "over the other columns" in fitted.plot_feature("dose", ax=Figure().subplots()).get_title()
    )


def test_either_of_two_classes_has_a_shape(fitted):
    first, second = (fitted.plot_feature("age", k, Figure().subplots()) for k in (0, 1))
    assert "class 0" in first.get_ylabel()
    assert first.lines[0].get_ydata() == pytest.approx(-second.lines[0].get_ydata())


def test_blank_and_long_levels_can_be_told_apart_and_an_offset_is_named():
    levels = ["", "a", "a ", "w" * 50 + "1", "w" * 50 + "2"]
    X, y = pd.DataFrame({"x": levels * 20}), np.tile([1.0, 5, 2, 9, 20], 20)
    model = HUGIMLRegressor().fit(X, y, offset=np.ones(100))
    ax = model.plot_feature("x", ax=Figure().subplots())
    names = {label.get_text().removesuffix(" (20%)") for label in ax.get_xticklabels()}
    assert len(names) == 5
    assert {"''", "a", "'a '"} < names
    assert "without the offset" in model.plot_contributions(X, ax=Figure().subplots()).get_xlabel()


def test_a_shape_is_the_additive_models_prediction_and_its_band_holds_the_truth():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(-3, 3, 1000).round(1), "other": rng.normal(size=1000)})
    model = HUGIMLRegressor(max_length=1).fit(X, np.sin(X.x) + X.other + rng.normal(size=1000))
    ax = model.plot_feature("x", ax=Figure().subplots())
    x, shape = ax.lines[0].get_data()
    mean = model.predict(X.assign(other=0)).mean()
    assert shape == pytest.approx(model.predict(pd.DataFrame({"x": x, "other": 0})) - mean)
    band = ax.collections[0].get_paths()[0]
    assert band.contains_points(np.column_stack([x, np.sin(x) - np.sin(X.x).mean()])).mean() > 0.7


@pytest.mark.parametrize("classes", [2, 3])
def test_every_kind_of_column_is_drawn_and_names_stay_text(mixed_table, classes):
    X, y = mixed_table(rows=300, classes=classes)
    X["age"] = pd.to_datetime(X.age, unit="D")
    X["colour"] = X.colour.cat.rename_categories({"red": r"$\bad{$"})
    X = X.rename(columns={"gappy": r"$\oops{$"}).assign(constant=1)
    model = HUGIMLClassifier().fit(X, np.array([r"$\no{$", "_b", "c"])[y])
    figure = Figure()
    axes = figure.subplots(5)
    for ax, name in zip(axes, ["age", "colour", r"$\oops{$", "constant"], strict=False):
        assert model.plot_feature(name, ax=ax).get_xlabel().startswith(name)
    model.plot_terms(ax=axes[4])
    figure.draw_without_rendering()
    assert "does not read" in axes[3].get_title()
    with pytest.raises(ValueError, match="not fitted on the column 'agee'"):
        model.plot_feature("agee")
