import pytest

from hugiml.results.records import CaseRecord, DatasetRecord, FoldRecord, Run


@pytest.fixture
def run_of():
    """Build a run from {model: a score for each dataset}. None fails a case; ... omits it."""

    def case(dataset, model, score, fields):
        fields = {"metric": "roc_auc", "data_hash": dataset, "folds_hash": "f", **fields}
        if score is None:
            return CaseRecord(dataset, model, status="error", error="Boom: bad\ntrace", **fields)
        return CaseRecord(dataset, model, status="ok", folds=[FoldRecord(0, score=score)], **fields)

    def build(scores, **fields):
        cases = [
            case(f"d{i}", model, score, fields)
            for model, row in scores.items()
            for i, score in enumerate(row)
            if score is not ...
        ]
        datasets = {case.dataset: DatasetRecord("binary", 100, 5, "", 1) for case in cases}
        return Run(complete=True, cases=cases, datasets=datasets)

    return build
