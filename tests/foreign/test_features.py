import numpy as np
import pandas as pd
import pytest

import xaibench as xb
from xaibench.foreign.features import find_features


def people(seed=0, rows=300):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "income": rng.normal(50, 12, rows),
            "married": rng.random(rows) < 0.5,
            "home": rng.choice(["own", "rent", "with_family"], rows),
            "job_type": rng.choice(list("abcdef"), rows, p=[0.4, 0.3, 0.2, 0.06, 0.02, 0.02]),
        }
    )


def groups(frame):
    return {frozenset(f.columns) for f in find_features(frame) if f.kind == "one-hot"}


def test_each_kind_is_told_from_the_values():
    count = np.arange(60)
    columns = {
        "continuous": [count / 7, (count / 7).astype(object)],
        "whole": [count, np.where(count % 9, count, np.nan), pd.array([*count[1:], None], "Int64")],
        "yes/no": [count % 2 == 0, (count % 3 == 0) * 1.0, np.where(count % 5, 36, 60)],
        "category": [["a", "b", None] * 20, pd.Categorical(count % 4)],
        "constant": [count * 0, ["a"] * 60, np.full(60, np.nan)],
        "not numeric": [[f"id{n}" for n in count], pd.date_range("2020", periods=60), [[1]] * 60],
    }
    frame = pd.DataFrame({(k, n): c for k, each in columns.items() for n, c in enumerate(each)})
    assert [feature.kind for feature in find_features(frame)] == [kind for kind, _ in frame]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("form", ["named", "shuffled", "array", "standardised"])
def test_one_hot_groups_are_found(seed, drop_first, form):
    frame = pd.get_dummies(people(seed), drop_first=drop_first, dtype=float)
    expected = [frame.filter(like=name).columns for name in ("home", "job_type")]
    if form == "shuffled":
        frame = frame.sample(frac=1, axis=1, random_state=seed)
    elif form != "named":
        expected = [frame.columns.get_indexer(names) for names in expected]
        frame = pd.DataFrame(frame.to_numpy(float))
    if form == "standardised":
        frame = (frame - frame.mean()) / frame.std()
    assert groups(frame) == set(map(frozenset, expected))


def test_a_complete_group_is_found_with_no_names_and_in_any_order():
    frame = pd.get_dummies(people()).sample(frac=1, axis=1, random_state=0)
    found = groups(pd.DataFrame(frame.to_numpy(float)))
    assert {frozenset(frame.columns[list(group)]) for group in found} == groups(frame)


def test_groups_are_named_by_their_prefix():
    names = [feature.name for feature in find_features(pd.get_dummies(people()))]
    assert names == ["income", "married", "home", "job_type"]


def test_rare_flags_that_never_meet_by_chance_are_no_group():
    assert not groups(pd.DataFrame(np.random.default_rng(0).random((300, 40)) < 0.02))


def test_kinds_overrule_the_guess_or_say_why_not():
    frame = pd.get_dummies(people(), columns=["home"])
    kinds = {"income": "whole", "home_own": "yes/no", ("home_rent", "married"): "one-hot"}
    found = {feature.columns: feature.kind for feature in find_features(frame, kinds)}
    assert found[("income",)] == "whole"
    assert found[("home_own",)] == "yes/no"
    assert found["home_rent", "married"] == "one-hot"
    for cause, wrong in {
        "Unknown kind": {"income": "int"},
        "kinds names 'wage'": {"wage": "whole"},
        "does not hold numbers": {"job_type": "whole"},
        "300 values": {"income": "yes/no"},
        "tuple of its columns": {"married": "one-hot"},
        "must be like": ["income"],
    }.items():
        with pytest.raises(xb.InputError, match=cause):
            find_features(frame, wrong)
