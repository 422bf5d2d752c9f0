import numpy as np

from xaibench.core.wording import difference, moved_features


def test_a_few_moves_are_named_and_many_are_counted():
    assert moved_features(np.array([0, 1, -1]), ["a", "b", "c"]) == "+b -c"
    assert moved_features(np.array([0, 1, -1, 1, 1, 1])) == "+x1 -x2 +x3 and 2 more"
    wanted = np.array([1, 0, 1, 0, 1])
    assert difference(wanted, wanted) == ""
    assert difference(np.array([0, -1, -1, 0, 1]), wanted) == "lacks +x0, adds -x1, reverses +x2"
    assert difference(np.array([0, 1, 0, 1, 1]), wanted) == "lacks 2, adds 2"
