import functools
import os
import random
import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest

import xaibench as xb
from tests.runner.helpers import stored, timeless, write
from xaibench.results.records import scores_of
from xaibench.runner import local, worker

SMALL = {"families": ["funnel", "plane"], "dims": [2, 8], "instances": 2, "progress": False}
TINY = {"families": "funnel", "dims": 4, "instances": 2, "progress": False}


def from_globals(problem, sign=1):
    """Depends on both global generators."""
    slopes = np.random.normal(size=problem.dim) + [random.gauss(0, 1) for _ in problem.source]
    return xb.Ranking.from_slopes(problem, sign * slopes)


def test_a_row_is_the_replay_of_its_cell():
    results = xb.run("dfest", budget_per_dim=[10, 100], seed=3, jobs=1, **SMALL)
    assert len(results) == 2 * 2 * 2 * 2 * 2
    assert list(results.frame["method"].unique()) == ["dfest", "empty"]
    for row in results.rows():
        space = xb.make_space(row["family"], row["dim"], row["instance"])
        problem = space.problem(row["budget_per_dim"] * row["dim"], seed=3)
        answer = xb.get_method(row["method"])(problem)
        assert (row["suite"], row["status"], row["budget"]) == ("standard", "ok", problem.budget)
        assert row["clusters"] == answer.strings
        assert row["queries"] == problem.budget - problem.remaining
        assert scores_of(row) == xb.score(space, answer)
        assert row["order"] == np.count_nonzero(space.truth().clusters[0])
        assert "error" not in row


def test_results_depend_on_nothing_else_in_the_run(tmp_path):
    for jobs in (0, 1, 2):
        xb.run([from_globals, "random"], jobs=jobs, out=tmp_path / str(jobs), **SMALL)
    rows = stored(tmp_path / "0")
    assert rows == stored(tmp_path / "1") == stored(tmp_path / "2")

    alone = timeless(xb.run(from_globals, jobs=0, **SMALL | {"dims": 8}).rows())
    assert alone == [row for row in rows if row["dim"] == 8 and row["method"] != "random"]
    assert len({tuple(row["clusters"]) for row in alone}) == 5
    reseeded = xb.run(from_globals, jobs=0, seed=1, **SMALL | {"dims": 8})
    assert next(reseeded.rows())["clusters"] != alone[0]["clusters"]


def test_the_soft_suite_gives_probabilities_and_its_own_budget():
    def insists(problem):
        assert 0 < problem.predict_proba(problem.source)[0, 1] < 1
        return xb.Ranking([])

    frame = xb.run(insists, suite="soft", jobs=0, **TINY).frame
    assert set(zip(frame.suite, frame.budget, frame.status, strict=True)) == {("soft", 40, "ok")}


def test_instances_may_be_any_64_bit_number():
    chosen = [5, 2**64 - 2, 2**64 - 1]
    results = xb.run("random", jobs=0, **TINY | {"instances": chosen})
    assert sorted(set(results.frame["instance"].tolist())) == chosen
    assert set(results.intervals()["cells"]) == {3}


def test_in_process_runs_leave_the_global_generators_alone_and_pass_on_ctrl_c():
    np.random.seed(5)
    expected = np.random.RandomState(5).random()
    xb.run(from_globals, jobs=0, **TINY)
    assert np.random.random() == expected

    def interrupted(problem):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        xb.run(interrupted, jobs=0, **TINY)


def test_lambdas_closures_partials_and_objects_reach_the_workers():
    sign = -1

    class Method:
        def __call__(self, problem):
            return from_globals(problem, sign)

    methods = {
        "lambda": lambda problem: from_globals(problem, sign),
        "partial": functools.partial(from_globals, sign=sign),
        "object": Method(),
        "renamed": "random",
    }
    frame = xb.run(methods, jobs=1, **TINY).frame
    answers = frame.groupby("method")["clusters"].apply(list)
    assert set(frame["status"]) == {"ok"}
    assert answers["lambda"] == answers["partial"] == answers["object"] != answers["renamed"]


def test_a_script_needs_no_main_guard_and_can_resume_until_its_method_changes(tmp_path):
    source = """
        import numpy as np, xaibench as xb
        print("started")
        WEIGHTS = {"a": np.ones(4), "b": {"x", "y", "z"}}
        class Helper:
            def slopes(self): return WEIGHTS["a"]
        def mine(problem): return xb.Ranking.from_slopes(problem, Helper().slopes())
        results = xb.run(mine, families="plane", dims=4, instances=2, out="out", resume=True)
        print(*results.frame.status)
    """

    def run_script(text):
        script = write(tmp_path / "script.py", text)
        return subprocess.run(
            [sys.executable, script], cwd=tmp_path, capture_output=True, text=True
        )

    first = run_script(source)
    assert (first.stdout, first.stderr) == ("started\nok ok ok ok\n", "")
    assert run_script("\n        # A comment moves every line." + source).stdout == first.stdout
    assert "code of mine has changed" in run_script(source.replace("np.ones", "-np.ones")).stderr


def test_a_worker_has_one_thread_and_is_charged_no_first_call(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    file = write(
        tmp_path / "slow_start.py",
        """
        import functools, time, threadpoolctl, xaibench as xb
        time.sleep(1.2)
        compile_once = functools.cache(lambda: time.sleep(1.2))
        def method(problem):
            compile_once()
            assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {1}
            return xb.Ranking([])
        """,
    )
    results = xb.run(f"{file}:method", timeout=1, jobs=1, **TINY)
    assert results.failures == []


def test_a_method_that_always_hangs_or_crashes_fails_only_its_own_cells(monkeypatch):
    monkeypatch.setattr(worker, "WARM_UP_SECONDS", 0.5)
    methods = {"hangs": lambda _: threading.Event().wait(), "quits": lambda _: os._exit(0)}
    results = xb.run(methods | {"fine": from_globals}, timeout=0.5, **TINY | {"instances": 1})
    assert list(results.frame["status"]) == ["timeout", "error", "ok", "ok"]
    assert "with status 0" in results.frame["error"][1]
    assert results.frame["order"].nunique() == 1


@pytest.mark.parametrize("victim", [0, 1], ids=["supervisor", "worker"])
def test_a_process_killed_between_cells_costs_no_cell(victim):
    from xaibench.runner.plan import make_plan

    plan = make_plan("random", families="funnel", dims=4, instances=1).portable()
    cell = plan.cells(next(plan.spaces()))[0]
    before = set(psutil.Process().children())
    with worker.Worker(plan, {}) as one:
        first = one.run(cell).row
        (supervisor,) = set(psutil.Process().children()) - before
        [supervisor, supervisor.children()[-1]][victim].kill()
        assert timeless([one.run(cell).row]) == timeless([first])


def test_a_tiny_run_starts_only_the_workers_that_it_can_use(monkeypatch):
    started = []
    monkeypatch.setattr(local, "Worker", lambda *plan: started.append(plan) or worker.Worker(*plan))
    xb.run("random", jobs=64, **TINY | {"instances": 1})
    assert len(started) == 1


class Corner(xb.Space):
    def flips(self, offsets):
        return offsets.min(axis=1) > 0.5


def corner(dim, instance):
    return Corner(np.full(dim, float(instance)))


def test_a_custom_family_marks_the_run_as_custom():
    frame = xb.run("dfest", families=[corner, "plane"], dims=3, instances=1, jobs=1).frame
    assert set(frame["suite"]) == {"custom"}
    assert frame.loc[0, ["family", "order", "loss", "clusters"]].tolist() == [
        "corner",
        3,
        0,
        ["+++"],
    ]


def test_a_broken_family_ends_the_run_and_is_not_held_against_a_method():
    with pytest.raises(
        xb.InputError, match=r"(?s)corner cannot build instance 0 at d = 12.*nearest"
    ):
        xb.run("random", families=corner, dims=12, instances=1, jobs=0)


@pytest.mark.parametrize("suite", ["standard", "soft", "gradient"])
@pytest.mark.parametrize("soft", [False, True])
def test_what_a_users_family_gives_is_recorded_whatever_the_suite(suite, soft):
    family = {"mine": functools.partial(xb.make_space, "plane", soft=soft)}
    results = xb.run("random", suite=suite, jobs=0, **TINY | {"families": family})
    given = "probabilities" if soft else "labels"
    assert {results.manifest.settings.access, *results.frame["access"]} == {given}


def test_a_method_is_warmed_up_with_what_its_cells_give(tmp_path):
    def logged(problem):
        with (tmp_path / "calls").open("a") as file:
            file.write(f"{problem.dim} {problem.max_order} {problem.access}\n")
        return xb.Ranking([])

    xb.run(logged, suite="gradient", families="network", dims=16, instances=1, jobs=1)
    assert (tmp_path / "calls").read_text() == "8 3 gradients\n16 3 gradients\n"


def test_a_method_that_needs_more_than_it_would_get_is_refused_before_the_run(tmp_path):
    method = functools.partial(from_globals)
    method.needs = "gradients"
    for families, by in (("plane", "the soft suite"), (corner, "the family corner")):
        options = TINY | {"suite": "soft", "families": families, "out": tmp_path, "jobs": 0}
        with pytest.raises(xb.InputError, match=f"needs gradients, but {by}.*--suite gradient"):
            xb.run({"mine": method}, **options)
    assert list(tmp_path.iterdir()) == []


def test_a_row_has_the_kind_that_is_stated_or_else_that_of_the_conversion():
    stated = functools.partial(from_globals)
    stated.kind = "counterfactual"
    methods = {"stated": stated, "slopes": from_globals, "silent": lambda _: xb.Ranking([])}
    rows = xb.run(methods | {"renamed": "dfest"}, jobs=0, **TINY | {"instances": 1}).rows()
    assert [row["kind"] for row in rows] == [
        "counterfactual",
        "attribution",
        None,
        "search",
        "reference",
    ]


def test_ideal_slopes_is_a_reference_that_any_run_can_name_and_check_refuses():
    rows = list(xb.run("ideal-slopes", jobs=1, **TINY | {"families": "plane"}).rows())[::2]
    assert {(r["kind"], r["status"], r["queries"], r["regret"]) for r in rows} == {
        ("reference", "ok", 0, 0)
    }
    with pytest.raises(xb.InputError, match="made from the key"):
        xb.check("ideal-slopes")


def test_several_seeds_give_the_rows_of_a_run_with_each():
    together = timeless(xb.run(from_globals, seed=[2, 0], jobs=0, **TINY).rows())
    for seed in (0, 2):
        alone = timeless(xb.run(from_globals, seed=seed, jobs=0, **TINY).rows())
        assert alone == [row for row in together if row["seed"] == seed]


@pytest.mark.parametrize(("progress", "jobs"), [(True, 0), (False, 0), (False, 1)])
def test_without_progress_a_librarys_bars_are_silent_too(capfd, progress, jobs):
    def draws(problem):
        from tqdm.auto import trange

        assert sum(trange(4, desc="their bar", disable=False)) == 6
        return xb.Ranking([])

    assert xb.run(draws, jobs=jobs, **TINY | {"progress": progress}).failures == []
    assert ("their bar" in capfd.readouterr().err) == progress


def test_the_leaderboard_joins_on_the_same_cells_and_is_not_stored(tmp_path):
    options = TINY | {"budget_per_dim": [10, 11], "seed": [0, 1], "out": tmp_path, "jobs": 0}
    frame = xb.run(from_globals, against="leaderboard", **options).frame
    lime = frame[frame["method"] == "lime"]
    assert lime[["instance", "budget_per_dim", "seed"]].values.tolist() == [[0, 10, 0], [1, 10, 0]]
    assert {row["method"] for row in stored(tmp_path)} == {"from_globals", "empty"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "lim"}, "Unknown method 'lim': choose from .*lime"),
        ({"methods": []}, "at least one method"),
        ({"methods": [lambda problem: None]}, "no name.*dict"),
        ({"methods": ["lime", "lime"]}, "twice.*dict"),
        ({"methods": {"empty": from_globals}}, "reference row"),
        ({"methods": {"a\nb": from_globals}}, "printable"),
        ({"methods": {"m": functools.partial(print, threading.Lock())}}, "cannot be sent.*jobs=0"),
        ({"methods": Corner}, "Corner is a class"),
        ({"seed": []}, "cannot be empty"),
        ({"against": "board"}, "choose from leaderboard"),
        ({"suite": "trained", "dims": 3}, "not at 3"),
        ({"suite": "gradient", "families": "funnel"}, "funnel has no gradients"),
        ({"families": "funel"}, "Unknown family 'funel': choose from funnel"),
        ({"suite": "big"}, "choose from standard, soft, trained"),
        ({"dims": [1]}, "from 2 to 4,096"),
        ({"dims": []}, "cannot be empty"),
        ({"instances": 0}, "from 1 to"),
        ({"instances": range(10**30)}, "limit of 1,000,000"),
        ({"instances": 100_000}, "limit of 1,000,000"),
        ({"dims": 4096}, "past the limit"),
        ({"budget_per_dim": 1.5}, "whole number"),
        ({"timeout": float("nan")}, "timeout must be"),
        ({"jobs": -1}, "jobs must be"),
        ({"resume": True}, "give the folder"),
        ({"out": __file__}, "Cannot write results"),
    ],
)
def test_a_wrong_call_is_refused_with_its_cause(options, message):
    with pytest.raises(xb.InputError, match=message):
        xb.run(**options)
