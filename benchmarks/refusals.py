"""How soon a request past each limit is refused, in a new process with little memory and time.

python benchmarks/refusals.py
"""

import resource
import subprocess
import sys
import tempfile
import time

MEMORY_BYTES, SECONDS = 2 * 2**30, 20

COMMANDS = [
    "run random --dims 100000",
    "run random --instances 1000000000",
    "run random --instances 0:1000000000000",
    "run random --instances 100000",
    "run random --budget-per-dim 1000000",
    "show stored --instances 1000000000000",
    "submit random --name mine --budget-per-dim 1000000",
    "verify --rerun --fresh 1000000",
    "reproduce table --repeats 1000000",
]
MODELS = """
import numpy as np, xaibench as xb
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
X = np.random.default_rng(0).normal(size=(40, 300))
y = X[:, 0] > 0
"""
CALLS = [
    "xb.make_space('funnel', 10**9)",
    "xb.make_space('forest', 128).truth(10**9)",
    "xb.make_space('plane', 128).problem(10**9)",
    "xb.run('random', seed=range(10**12))",
    "xb.load_leaderboard(budget_per_dim=range(10**12))",
    "xb.load_leaderboard().select(instance=range(10**12))",
    "xb.Space(np.zeros(4096), max_order=2000).truth()",
    "xb.model_space(lambda rows: rows[:, 0] > 0, X[0], X)",
    "xb.model_space(LogisticRegression().fit(X, y), X[0], X, max_order=100)",
    "xb.model_space(MLPClassifier((512, 512), max_iter=1).fit(X, y), X[0], X)",
    "xb.model_space(lambda rows: rows[:, 0] > 0, np.zeros(30000), np.tile(X, 100))",
    "xb.run('random', model=LogisticRegression().fit(X, y), data=X, instances=10**6)",
    "xb.explain(lambda rows: rows[:, 0] > 0, X[0], X, k=10**9)",
    "xb.explain(lambda rows: rows[:, 0] > 0, X[0], X, budget=10**12)",
    "xb.explain(lambda rows: rows[:, 0] > 0, np.zeros(30000), np.tile(X, 100))",
]


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))


def attempt(arguments, folder):
    """The seconds that Python took with these arguments, and its last line of errors."""
    command, start = [sys.executable, *arguments], time.perf_counter()
    options = {"cwd": folder, "timeout": SECONDS, "preexec_fn": capped, "text": True}
    try:
        last = subprocess.run(command, capture_output=True, **options).stderr.splitlines()[-1:]
    except subprocess.TimeoutExpired:
        last = ["no answer"]
    return time.perf_counter() - start, "".join(last)


if __name__ == "__main__":
    requests = {f"xaibench {text}": ["-m", "xaibench", *text.split()] for text in COMMANDS}
    requests |= {call: ["-c", MODELS + call] for call in CALLS}
    with tempfile.TemporaryDirectory() as folder:
        attempt(["-c", MODELS + "xb.run('random', dims=2, instances=1, out='stored')"], folder)
        print(f"{attempt(['-c', MODELS + 'xb.Space'], folder)[0]:5.1f} s  the calls' imports alone")
        for request, arguments in requests.items():
            seconds, last = attempt(arguments, folder)
            refused = last.startswith(("Error: ", "xaibench.core.errors.InputError"))
            print(f"{seconds:5.1f} s  {request}" + ("" if refused else f"\n  NOT REFUSED: {last}"))
