"""Which way a named column of scores points. A name is known exactly, or not at all."""

import re
from functools import cache

from hugiml.metrics import known_metric, metric_names
from hugiml.results.records import MetricRecord

_SCORE, _LOSS = MetricRecord("higher", 1.0), MetricRecord("lower", 0.0)
_HIGHER, _LOWER = MetricRecord("higher"), MetricRecord("lower")

# Beside our own metrics, with any letter case and punctuation.
_OTHER_NAMES = {
    _SCORE: "acc auc auc_roc auroc aucroc auc_pr pr_auc auprc balanced_acc balacc bacc kappa mcc "
    "macro_auc micro_f1 weighted_f1 r_squared r²",
    _LOSS: "brier cross_entropy crps error error_rate mape mase medae metric_error mse msle rmsle "
    "smape wape load_seconds tune_seconds fit_seconds predict_seconds case_seconds cpu_seconds "
    "seconds time fit_time score_time runtime inspection_units rank",
    _LOWER: "loss nll",
    _HIGHER: "score scores",
}


def direction_of(name: str) -> MetricRecord | None:
    """Also for scikit-learn's spellings: `f1_score`, `neg_log_loss`, `mean_test_accuracy`.

    A paper's `Accuracy (%)` and `RMSE ↓` are known too.
    """
    bare = re.sub(r"[(\[]?[%↑↓][)\]]?", "", name).strip().casefold()
    bare = re.sub(r"^(mean[_ ])?(test|val|valid|validation)[_ ]", "", bare)
    known = _known()
    if bare.startswith("neg_"):
        negated = known.get(_key(bare.removeprefix("neg_")))
        return MetricRecord("higher", negated.best) if negated in (_LOSS, _LOWER) else None
    return known.get(_key(bare)) or known.get(_key(bare).removesuffix("score"))


@cache
def _known() -> dict[str, MetricRecord]:
    known = {_key(name): record for record, names in _OTHER_NAMES.items() for name in names.split()}
    for metric in filter(None, map(known_metric, metric_names())):
        known[_key(metric.name)] = MetricRecord(metric.better, metric.best)
    return known


def _key(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name)
