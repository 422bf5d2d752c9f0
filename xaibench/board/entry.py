"""What ``entry.json`` holds."""

import re
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AfterValidator, Field, model_validator

from xaibench.board.documents import FORMAT, Document
from xaibench.core.kinds import Kind
from xaibench.core.limits import MAX_CELLS
from xaibench.methods.registry import METHODS
from xaibench.spaces.suites import SUITES

# Every entry runs with this seed and limit, so that nobody can shop for a lucky or a roomy one.
SEED = 0
TIMEOUT = 600
MAX_RUNS = 24
MAX_BUDGET_PER_DIM = 10_000

_NAME = r"[A-Za-z0-9]([A-Za-z0-9 ._+-]{0,38}[A-Za-z0-9+])?"
_WINDOWS_DEVICE = r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\..*)?"
_URL = r"(?i)https?://[\w.-]+(:\d+)?([/?#][\w.~:/?#@!$&()*+,;=%-]*)?"
# Listed, because what str.isprintable allows changes from one Python to the next.
_CONTROLS = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_VERSION = r"[A-Za-z0-9][A-Za-z0-9._+!-]{0,63}"


def check_name(name: str) -> str:
    """A name must suit a folder on every system. Being ASCII, it cannot mimic another name."""
    if not re.fullmatch(_NAME, name) or re.fullmatch(_WINDOWS_DEVICE, name):
        raise ValueError(
            f"{name!r} cannot name an entry's folder: use up to 40 ASCII letters, digits, spaces "
            "and . _ + -, with a letter or digit at each end, and no Windows device name"
        )
    return name


def folded(name: str) -> str:
    """A name without case or separators. Two names that differ only in those look alike."""
    return re.sub(r"[ ._-]", "", name.lower())


def _one_line(text: str) -> str:
    if re.search(_CONTROLS, text):
        raise ValueError("must be one line with no control characters")
    return text


def _web_link(url: str) -> str:
    if url and not re.fullmatch(_URL, url):
        raise ValueError(f"{url!r} is not an http:// or https:// address (percent-encode spaces)")
    return url


_Line = Annotated[str, Field(max_length=300), AfterValidator(_one_line)]
_Version = Annotated[str, Field(pattern=f"^{_VERSION}$")]


# A suite's name and a budget per dimension.
TrackKey: TypeAlias = tuple[str, int]


class BuiltInCode(Document):
    origin: Literal["built-in"] = "built-in"
    spec: _Line
    version: _Version


class SourceCode(Document):
    """Code in the entry's ``source`` folder. Its version is a hash of that folder."""

    origin: Literal["source"] = "source"
    spec: Annotated[str, Field(max_length=300, pattern=r"^\w[\w .+()-]*:\w+$")]
    version: _Version


class PackageCode(Document):
    """A function of an installed package."""

    origin: Literal["package"] = "package"
    spec: Annotated[str, Field(max_length=300, pattern=r"^\w[\w.]*:\w+$")]
    version: _Version
    requirement: Annotated[str, Field(pattern=f"^{_VERSION}=={_VERSION}$")]


Code: TypeAlias = BuiltInCode | SourceCode | PackageCode


class Track(Document):
    """A suite at one budget. Entries are compared only within a track."""

    suite: Annotated[str, Field(pattern=r"^[a-z0-9]{1,32}$")]
    budget_per_dim: Annotated[int, Field(ge=1, le=MAX_BUDGET_PER_DIM)]

    @property
    def track(self) -> TrackKey:
        return self.suite, self.budget_per_dim

    @property
    def label(self) -> str:
        return f"{self.suite} at {self.budget_per_dim:,}·d"


class StatedRun(Track):
    """What an entry says about its run on one track.

    Attributes:
        scores: The mean of each score. A run of format 1 states no first regret.
        packages: The versions of Python and of the libraries that it ran with.
        cpu: The processor and the kernels that it ran on; empty if they are not known.
    """

    revision: Annotated[int, Field(ge=0)]
    scores: dict[str, float]
    failures: Annotated[int, Field(ge=0, le=MAX_CELLS)]
    packages: dict[_Version, _Version]
    cpu: _Line = ""

    @property
    def is_current(self) -> bool:
        """Whether it ran on its suite as that now stands."""
        return self.suite in SUITES and self.revision == SUITES[self.suite].revision


class LeftOut(Track):
    """A track that was not run, with the reason to show in its place."""

    reason: _Line


class Entry(Document):
    format: int = FORMAT
    name: Annotated[str, AfterValidator(check_name)]
    author: _Line = ""
    url: Annotated[_Line, AfterValidator(_web_link)] = ""
    description: _Line = ""
    kind: Kind | None = None
    method: Annotated[Code, Field(discriminator="origin")]
    runs: Annotated[list[StatedRun], Field(max_length=MAX_RUNS)]
    left_out: list[LeftOut] = Field(default_factory=list, max_length=MAX_RUNS)

    @property
    def built_in(self) -> bool:
        """Whether this is the project's own entry for a method, and no copy under another name."""
        return self.method.origin == "built-in" and self.name == self.method.spec

    @property
    def baseline(self) -> bool:
        """Whether it is a reference, which is shown and never ranked."""
        return self.built_in and METHODS[self.name].baseline

    @property
    def ours(self) -> bool:
        """Whether its method is this project's own design."""
        return self.method.origin == "built-in" and METHODS[self.method.spec].ours

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.method.origin == "built-in" and self.method.spec not in METHODS:
            raise ValueError(f"there is no built-in method {self.method.spec!r}")
        if not self.built_in and folded(self.name) in map(folded, METHODS):
            raise ValueError(f"the name {self.name!r} is kept for a built-in method")
        if (
            self.method.origin == "built-in"
            and METHODS[self.method.spec].reads_key
            and not self.built_in
        ):
            raise ValueError(f"{self.method.spec} reads the key, so it cannot be submitted")
        tracks = [listed.label for listed in (*self.runs, *self.left_out)]
        if repeated := [track for track in tracks if tracks.count(track) > 1]:
            raise ValueError(f"{repeated[0]} is listed twice")
        return self
