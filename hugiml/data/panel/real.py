"""The 50 real-world tasks, from tables that ship with scikit-learn and statsmodels."""

from collections.abc import Callable, Sequence
from importlib import import_module

import numpy as np
import pandas as pd

Task = tuple[pd.DataFrame, pd.Series]
Label = Callable[[pd.Series], pd.Series]


def _high(values: pd.Series) -> pd.Series:
    return values > values.median()


def _positive(values: pd.Series) -> pd.Series:
    return values > 0


def _sklearn(source: str, label: Label, target: str = "target") -> Task:
    bunch = getattr(import_module("sklearn.datasets"), f"load_{source}")(as_frame=True)
    return bunch.data, label(bunch.frame[target])


def _classes(source: str, positive: Sequence[int], among: Sequence[int] = range(10)) -> Task:
    X, target = _sklearn(source, lambda target: target)
    rows = target.isin(among)
    return X[rows], target[rows].isin(positive)


def statsmodels_table(source: str) -> pd.DataFrame:
    return import_module(f"statsmodels.datasets.{source}").load_pandas().data


def _column(source: str, target: str, label: Label = _high) -> Task:
    table = statsmodels_table(source)
    return table.drop(columns=target), label(table[target])


def _lags(values: pd.Series, count: int) -> pd.DataFrame:
    lags = {f"{values.name}_lag{lag}": values.shift(lag) for lag in range(1, count + 1)}
    return pd.DataFrame(lags)


def _yearly(source: str, year: str, target: str, count: int) -> Task:
    table = statsmodels_table(source)
    X = table[[year]].join(_lags(table[target], count))
    return X.iloc[count:], _high(table[target].iloc[count:])


def _co2() -> Task:
    co2 = statsmodels_table("co2")["co2"].reset_index(drop=True).interpolate()
    week = np.arange(len(co2))
    angle = 2 * np.pi * week / 52
    X = _lags(co2, 12).assign(sin=np.sin(angle), cos=np.cos(angle), trend=week / week[-1])
    return X.iloc[12:], _high(co2.iloc[12:])


def _elnino() -> Task:
    table = statsmodels_table("elnino")
    return table, _high(table.drop(columns="YEAR").mean(axis=1))


def _fertility(measure: Callable[[pd.DataFrame], pd.Series]) -> Task:
    table = statsmodels_table("fertility")
    return table.loc[:, "1960":"2009"], _high(measure(table))


def _interest() -> Task:
    X, label = _column("interest_inflation", "R")
    return X.assign(year=X["year"].map("Y_{:.0f}".format)), label


def _star98() -> Task:
    table = statsmodels_table("star98")
    above, below = table["NABOVE"], table["NBELOW"]
    return table.drop(columns=["NABOVE", "NBELOW"]), _high(above / (above + below))


TASKS: dict[str, Callable[[], Task]] = {
    "BreastCancerOriginal": lambda: _classes("breast_cancer", [1]),
    "DiabetesHighTarget": lambda: _sklearn("diabetes", _high),
    "IrisSetosa": lambda: _classes("iris", [0]),
    "IrisVersicolor": lambda: _classes("iris", [1]),
    "IrisVirginica": lambda: _classes("iris", [2]),
    "WineClass0": lambda: _classes("wine", [0]),
    "WineClass1": lambda: _classes("wine", [1]),
    "WineClass2": lambda: _classes("wine", [2]),
    "DigitsOddVsEven64": lambda: _classes("digits", [1, 3, 5, 7, 9]),
    "DigitsHighVsLow64": lambda: _classes("digits", range(5, 10)),
    "DigitsZeroVsNonzero64": lambda: _classes("digits", [0]),
    "DigitsPrimeVsComposite64": lambda: _classes("digits", [2, 3, 5, 7], among=range(2, 10)),
    "Digits0Vs1Original64": lambda: _classes("digits", [1], among=[0, 1]),
    "Digits3Vs8Original64": lambda: _classes("digits", [8], among=[3, 8]),
    "Digits4Vs9Original64": lambda: _classes("digits", [9], among=[4, 9]),
    "Digits5Vs6Original64": lambda: _classes("digits", [6], among=[5, 6]),
    "LinnerudHighWeight": lambda: _sklearn("linnerud", _high, "Weight"),
    "LinnerudHighWaist": lambda: _sklearn("linnerud", _high, "Waist"),
    "LinnerudHighPulse": lambda: _sklearn("linnerud", _high, "Pulse"),
    "ANES96_PIDHigh": lambda: _column("anes96", "PID"),
    "ANES96_Vote": lambda: _column("anes96", "vote", _positive),
    "CCard_HighAvgExp": lambda: _column("ccard", "AVGEXP"),
    "Cancer_HighRate": lambda: _column("cancer", "cancer"),
    "CommitteeHighBills104": lambda: _column("committee", "BILLS104"),
    "CopperHighWorldConsumption": lambda: _column("copper", "WORLDCONSUMPTION"),
    "CPunishHighExecutions": lambda: _column("cpunish", "EXECUTIONS"),
    "DanishHighMoneyDemand": lambda: _column("danish_data", "lrm"),
    "ElNinoHighAnnualTemp": _elnino,
    "Engel_HighIncome": lambda: _column("engel", "income"),
    "FairAffairs": lambda: _column("fair", "affairs", _positive),
    "FertilityHigh2010": lambda: _fertility(lambda rate: rate["2010"]),
    "FertilityHighDecline1960_2010": lambda: _fertility(lambda rate: rate["1960"] - rate["2010"]),
    "Grunfeld_HighInvest": lambda: _column("grunfeld", "invest"),
    "HeartTransplantCensorStatus": lambda: _column("heart", "censors", _positive),
    "InterestInflationHighRate": _interest,
    "LongleyHighEmployment": lambda: _column("longley", "TOTEMP"),
    "MacroData_HighInflation": lambda: _column("macrodata", "infl"),
    "MacroData_HighUnemployment": lambda: _column("macrodata", "unemp"),
    "ModeChoice": lambda: _column("modechoice", "choice", _positive),
    "RandHIE_HighMDVisits": lambda: _column("randhie", "mdvis", _positive),
    "ScotlandHighYesVote": lambda: _column("scotland", "YES"),
    "SpectorGrade": lambda: _column("spector", "GRADE", _positive),
    "StacklossHigh": lambda: _column("stackloss", "STACKLOSS"),
    "Star98_HighAboveRate": _star98,
    "StateCrimeHighViolent": lambda: _column("statecrime", "violent"),
    "StateCrimeHighMurder": lambda: _column("statecrime", "murder"),
    "StrikesHighDuration": lambda: _column("strikes", "duration"),
    "Nile_HighVolume6Lag": lambda: _yearly("nile", "year", "volume", 6),
    "Sunspots_HighActivity12Lag": lambda: _yearly("sunspots", "YEAR", "SUNACTIVITY", 12),
    "CO2HighWeekly12Lag": _co2,
}
