import xaibench as xb


def guess(problem):
    return xb.Ranking(["+" + "0" * (problem.dim - 1)])
