"""What ``check`` found, and how that prints."""

import textwrap
from dataclasses import dataclass
from typing import Literal, NamedTuple

from xaibench.core.wording import counted

Verdict = Literal["fault", "warning", "ok", "skipped"]


class Finding(NamedTuple):
    """The outcome of one test. A warning is no breach of the contract, but deserves a look."""

    method: str
    test: str
    verdict: Verdict
    detail: str = ""


@dataclass(frozen=True, repr=False)
class Report:
    """What ``xb.check`` found. Print it to read it.

    Attributes:
        findings: The outcome of each test, with its ``method``, ``test``, ``verdict`` and
            ``detail``.

    Example:
        >>> print(xb.check("dfest"))  # doctest: +ELLIPSIS
        dfest
          ok      answers at d = 2...
        No faults found.
    """

    findings: list[Finding]

    @property
    def faults(self) -> list[Finding]:
        """The findings that are breaches of the contract. A sound method has none."""
        return [finding for finding in self.findings if finding.verdict == "fault"]

    def __repr__(self) -> str:
        lines = []
        for name in dict.fromkeys(finding.method for finding in self.findings):
            lines.append(name)
            shown = set()
            for _, test, verdict, detail in (f for f in self.findings if f.method == name):
                line = f"  {verdict:8}{test}"
                if detail and (verdict == "ok" or detail in shown):
                    line += f" ({detail if verdict == 'ok' else 'as above'})"
                elif detail:
                    shown.add(detail)
                    line += f"\n{_indented(detail)}"
                lines.append(line)
        count = counted(len(self.faults), "fault") if self.faults else "No faults"
        return "\n".join([*lines, "", f"{count} found."])


def _indented(detail: str) -> str:
    """Wrap the prose, but not the lines of a traceback, which begin with a space."""
    lines = (line if line[:1] == " " else textwrap.fill(line, 70) for line in detail.splitlines())
    return textwrap.indent("\n".join(lines), " " * 10)
