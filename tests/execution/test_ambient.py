import os
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.exceptions import ConvergenceWarning

from hugiml.execution.ambient import Ambient


def test_settings_are_in_force_only_while_applied(monkeypatch):
    inherited = dict(os.environ)
    with (
        monkeypatch.context() as patch,
        sklearn.config_context(transform_output="pandas"),
        pd.option_context("compute.use_numexpr", False),
        np.errstate(divide="raise"),
    ):
        patch.setenv("SET_BY_A_FIXTURE", "1")
        ambient = pickle.loads(pickle.dumps(Ambient.here(inherited)))

    def seen():
        return (
            sklearn.get_config()["transform_output"],
            pd.get_option("compute.use_numexpr"),
            np.geterr()["divide"],
            os.environ.get("SET_BY_A_FIXTURE"),
        )

    before = seen()
    with ambient.applied({}):
        assert seen() == ("pandas", False, "raise", "1")
    assert seen() == before


def test_no_variable_goes_to_a_cluster_that_is_not_ours():
    assert Ambient.here(None).environment == {}


def test_warnings_obey_the_users_filters_and_come_back_once():
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.filterwarnings("error", "fatal")
        warnings.simplefilter("ignore", FutureWarning)
        ambient = Ambient.here()
    raised = {}
    with ambient.applied(raised):
        for _ in range(3):
            warnings.warn("slow", ConvergenceWarning, stacklevel=1)
        warnings.warn("hushed", FutureWarning, stacklevel=1)
        with pytest.raises(UserWarning, match="fatal"):
            warnings.warn("fatal", stacklevel=1)
    [only] = raised
    with pytest.warns(ConvergenceWarning, match="slow"):
        only.show()
