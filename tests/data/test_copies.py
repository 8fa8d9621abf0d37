import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hugiml.automl import planning as automl
from hugiml.data import Dataset, load_dataset
from hugiml.data.splits import FoldSettings
from hugiml.nested_cv.planning import plan


def measured(rng, rows=300, positives=0.5):
    frame = pd.DataFrame(rng.normal(size=(rows, 4)).round(3), columns=list("abcd"))
    return frame.assign(y=rng.random(rows) < positives)


def discrete(rng, rows, columns, levels):
    frame = pd.DataFrame(rng.integers(0, levels, (rows, columns))).add_prefix("c")
    return frame.assign(y=frame.c0 + frame.c1 >= levels - 1)


def with_copies(frame, copied):
    return pd.concat([frame, copied]).sample(frac=1, random_state=0)


def oversampled(rng):
    frame = measured(rng, 4000, 0.005)
    return with_copies(frame, frame[frame.y])


def reviews(rng):
    texts = [" ".join(words) for words in rng.choice(list("abcdefgh"), (200, 9))]
    frame = pd.DataFrame({"text": texts, "y": rng.random(200) < 0.5})
    return with_copies(frame, frame[:40])


COPIED = {
    "three times": lambda rng: pd.concat([measured(rng)] * 3),
    "a twentieth": lambda rng: with_copies(frame := measured(rng), frame[:15]),
    "a rare class": oversampled,
    "numbered anew": lambda rng: pd.concat([measured(rng)] * 2).assign(n=rng.permutation(600)),
    "with gaps": lambda rng: pd.concat([measured(rng).mask(lambda f: f.abs() > 1.5)] * 2),
    "quantities": lambda rng: pd.concat([measured(rng).assign(y=rng.random(300))] * 2),
    "many flags": lambda rng: pd.concat([discrete(rng, 200, 12, 2)] * 3),
    "free text": reviews,
}
BY_CHANCE = {
    "no repeats": measured,
    "one slip": lambda rng: with_copies(frame := measured(rng), frame[:2]),
    "three flags": lambda rng: discrete(rng, 500, 3, 2),
    "about as many rows as patterns": lambda rng: discrete(rng, 1000, 5, 4),
    "few repeats": lambda rng: discrete(rng, 1000, 7, 4),
    "one-hot": lambda rng: pd.get_dummies(discrete(rng, 1000, 4, 5), columns=["c0", "c1", "c2"]),
    "codes and names": lambda rng: (f := discrete(rng, 800, 4, 5)).join(f.add_prefix("of ") * 2),
    "skewed": lambda rng: discrete(rng, 2000, 8, 20).clip(upper=3).astype({"y": int}),
    "with an id": lambda rng: discrete(rng, 500, 4, 3).assign(id=range(500)),
}


@pytest.mark.parametrize("case", COPIED)
def test_copies_stay_on_one_side_of_every_split(case):
    dataset = Dataset.from_frame(COPIED[case](np.random.default_rng(0)), "y")
    rows = pd.util.hash_pandas_object(dataset.X.drop(columns="n", errors="ignore"), index=False)
    planned = plan(dataset, FoldSettings(outer=2, inner=2))
    parts = [part for fold in planned.folds for part in (fold.outer, *fold.inner)]
    pairs = [(part.train, part.test) for part in (*parts, *planned.refit_folds())]
    pairs += [automl.split(dataset, 0, 0), planned.splitter.holdout(planned.folds[0].outer.train)]
    for train, test in pairs:
        assert not set(rows[train]) & set(rows[test])
    assert planned.kind == "grouped"
    assert "duplicates of another row" in planned.notes[0]


@pytest.mark.parametrize("case", BY_CHANCE)
def test_repeats_that_chance_explains_are_no_copies(case):
    for seed in range(5):
        assert Dataset.from_frame(BY_CHANCE[case](np.random.default_rng(seed)), "y").copies is None


def test_the_option_overrules_the_test_both_ways():
    rng = np.random.default_rng(0)
    tripled = Dataset.from_frame(COPIED["three times"](rng), "y", duplicates="ignore")
    flags = Dataset.from_frame(discrete(rng, 500, 6, 2), "y", duplicates="together")
    assert [plan(d, FoldSettings()).kind for d in (tripled, flags)] == ["random", "grouped"]


def test_the_panel_keeps_its_folds():
    task = load_dataset("IrisSetosa")
    assert task.take(np.tile(np.arange(150), 3)).copies is None


def test_given_splits_are_kept_and_their_copies_noted():
    frame = COPIED["three times"](np.random.default_rng(0)).assign(fold=np.arange(900) // 300)
    planned = plan(Dataset.from_frame(frame, "y", split="fold"), FoldSettings())
    assert list(planned.folds[0].outer.test) == list(range(300))
    assert "100.0% of their test rows are duplicates" in planned.notes[0]


def test_groups_that_share_copies_are_joined(refused):
    frame = measured(np.random.default_rng(0)).assign(g=np.arange(300) // 10)
    within = Dataset.from_frame(with_copies(frame, frame[:50]), "y", group="g")
    hashes = {
        plan(replace(within, duplicates=rule), FoldSettings(2, 2)).folds_hash
        for rule in ("auto", "ignore")
    }
    assert len(hashes) == 1

    across = Dataset.from_frame(with_copies(frame, frame[:20].assign(g=29)), "y", group="g")
    groups = plan(across, FoldSettings(2, 2)).splitter.groups
    assert (len(set(groups)), len(set(groups[across.groups.isin([0, 1, 29])]))) == (28, 1)

    tied = Dataset.from_frame(with_copies(frame, frame.assign(g=frame.g + 1)), "y", group="g")
    refused("Remove the duplicates", plan, tied, FoldSettings())


def test_a_shipped_file_keeps_a_rule_that_was_changed_after_reading(tmp_path):
    COPIED["three times"](np.random.default_rng(0)).to_csv(tmp_path / "t.csv", index=False)
    dataset = replace(Dataset.from_file(tmp_path / "t.csv", "y"), duplicates="ignore")
    arrived = pickle.loads(pickle.dumps(automl.ShippedDataset(dataset))).unpack()()
    assert list(automl.split(arrived, 1, 0)[1]) == list(automl.split(dataset, 1, 0)[1])
