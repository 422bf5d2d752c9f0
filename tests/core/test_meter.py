"""Every row is counted once, wherever it is sent from."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, clone

import xaibench as xb


class Explainer(BaseEstimator):
    def __init__(self, problem=None):
        self.problem = problem


@pytest.fixture
def problem():
    return xb.make_space("plane", 8, 1000).problem(800)


@pytest.mark.parametrize(
    "twin",
    [
        lambda problem: copy.copy(problem).predict,
        lambda problem: copy.deepcopy(problem).predict,
        lambda problem: copy.deepcopy(problem.predict),
        lambda problem: clone(Explainer(problem)).problem.predict,
        lambda problem: pickle.loads(pickle.dumps(problem)).predict,
    ],
)
def test_a_copy_spends_the_same_budget(problem, twin):
    predict = twin(problem)
    predict(problem.background[:500])
    assert (problem.remaining, problem.calls) == (300, 1)
    assert len(problem.flips_seen()) == 8
    with pytest.raises(xb.BudgetExhausted):
        predict(problem.background[:500])


def test_threads_cannot_overspend(problem):
    def spend(_):
        try:
            return len(problem.predict(problem.background[:7]))
        except xb.BudgetExhausted:
            return 0

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(spend, range(400))) == 798 == 800 - problem.remaining


def test_another_process_can_read_a_problem_but_not_query_it(problem):
    parallel = Parallel(n_jobs=2)
    assert parallel([delayed(lambda p: (p.remaining, p.background.shape))(problem)]) == [
        (800, (1000, 8))
    ]
    with pytest.raises(xb.InputError, match="Use threads"):
        parallel([delayed(problem.predict)(problem.source)])


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_process_is_refused(problem):
    context = multiprocessing.get_context("fork")
    messages = context.SimpleQueue()

    def query():
        try:
            messages.put(str(problem.predict(problem.source)))
        except xb.InputError as error:
            messages.put(str(error))

    child = context.Process(target=query)
    child.start()
    assert "Use threads" in messages.get()
    child.join()


def test_a_pickle_holds_nothing_of_the_model():
    space = xb.make_space("plane", 8, 1000)
    pickled = pickle.dumps(space.problem(10))
    assert np.float64(space.source[0]).tobytes() in pickled
    assert np.float64(space.boundary.axis[0]).tobytes() not in pickled
