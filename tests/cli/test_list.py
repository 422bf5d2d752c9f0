from tests.runner.helpers import xaibench
from xaibench.methods.registry import METHODS
from xaibench.spaces.registry import FAMILIES
from xaibench.spaces.suites import SUITES


def test_everything_that_can_be_named_is_listed_with_a_description():
    done = xaibench("list")
    described = {words[0] for line in done.stdout.splitlines() if len(words := line.split()) > 2}
    assert done.returncode == 0
    assert described >= {*METHODS, *FAMILIES, *SUITES}
