from rich.console import Console
from rich.table import Table
from rich.text import Text

from xaibench.core.kinds import KINDS
from xaibench.methods.registry import METHODS, BuiltIn


def command() -> None:
    """Show the built-in methods, families and suites."""
    from xaibench.spaces.registry import FAMILIES
    from xaibench.spaces.suites import SUITES

    sections = {
        title: {
            name: method.summary + _needs(method)
            for name, method in METHODS.items()
            if method.kind == kind
        }
        for kind, title in [*((k, f"{k.title()} methods") for k in KINDS), (None, "References")]
    } | {
        "Families": {name: family.summary for name, family in FAMILIES.items()},
        "Suites": {
            name: f"{suite.summary}. {len(suite.families)} families, d = {suite.dims[0]} to "
            f"{suite.dims[-1]}, {len(suite.instances)} instances, {suite.budget_per_dim}·d "
            f"queries, ranked by {suite.ranked_by}, revision {suite.revision}"
            for name, suite in SUITES.items()
        },
    }
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    for title, entries in sections.items():
        if table.rows:
            table.add_row()
        table.add_row(Text(title, style="bold"))
        for name, description in entries.items():
            table.add_row(Text(f"  {name}"), Text(description))
    Console().print(table)


def _needs(method: BuiltIn) -> str:
    access = [method.needs] if method.needs != "labels" else []
    needs = [*access, f"the {method.extra} extra"] if method.extra else access
    return f" (needs {' and '.join(needs)})" if needs else ""
