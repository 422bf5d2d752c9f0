import gzip
import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from tests.board.helpers import ANSWERS, copy_entry, edit_answers, edit_entry, mark, verdict
from xaibench.board.folder import read_entry, source_version
from xaibench.board.verify import verify
from xaibench.core.key import Key
from xaibench.spaces.generated import Boundary


def assert_rejected(folder, *words):
    _, status, detail = verdict(folder.parents[1], folder.name)
    assert status == "rejected"
    assert all(word in detail for word in words), detail


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda e: e["runs"][0]["scores"].update(loss=0.1), "states loss 0.1"),
        (lambda e: e["runs"][0]["scores"].update(precision=1), "states precision"),
        (lambda e: e["runs"][0]["scores"].update(regret=0), "states regret"),
        (lambda e: e["runs"][0].update(failures=1), "states failures"),
        (lambda e: e["runs"][0]["scores"].update(loss=float("nan")), "finite"),
        (lambda e: e["runs"][0]["scores"].update(first_regret=0), "states first_regret"),
        (lambda e: e["runs"][0]["scores"].update(speed=0), "not a score"),
        (lambda e: e.update(kind="reference"), "kind"),
        (lambda e: e.update(format=1), "not a whole entry of format 1"),
        (lambda e: e["runs"][0].update(revision=99), "no revision 99"),
        (lambda e: e["runs"][0].update(suite="../x"), "suite"),
        (lambda e: e["runs"].append(e["runs"][0]), "listed twice"),
        (lambda e: e.update(runs=[]), "no run"),
        (lambda e: e.update(verified=True), "verified"),
        (lambda e: e.update(baseline=True), "baseline"),
        (lambda e: e.update(name="other"), "folder's name"),
        (lambda e: e.update(format=3), "upgrade"),
        (lambda e: e.update(url="javascript:alert(1)"), "http"),
        (lambda e: e.update(url="https://a.org/>[x](javascript:1)"), "http"),
        (lambda e: e.update(author="a\nb"), "one line"),
        (lambda e: e.update(author="a\u202eb"), "one line"),
        (lambda e: e.update(author="\ud800"), "author"),
        (lambda e: e.update(description="x" * 300_000), "limit"),
        (lambda e: e["method"].update(spec="../../../guess.py:guess"), "spec"),
        (lambda e: e.pop("method"), "method"),
    ],
)
def test_an_edited_entry_is_rejected(mine, change, cause):
    edit_entry(mine, change)
    assert_rejected(mine, "entry.json", cause)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda a: a.pop(), "1 of the 84 cells of quick are missing"),
        (lambda a: a.append(a[0]), "repeated"),
        (lambda a: a[0].update(instance=2), "not in the quick suite"),
        (lambda a: a[0].update(queries=21), "overspend the budget of 20"),
        (lambda a: a[0].update(queries=-1), "line 1: queries"),
        (lambda a: a[0].update(seconds=601), "limit of 600"),
        (lambda a: a[0].update(clusters=["+0", "+0"]), "twice"),
        (lambda a: a[0].update(clusters=["00"]), "zero"),
        (lambda a: a[0].update(clusters=["+é"]), "only -1, 0 and +1"),
        (lambda a: a[0].update(clusters=["+"]), "2 signs"),
        (lambda a: a[0].update(clusters=["+0"] * 9), "at most 8"),
        (lambda a: a[0].update(status="error"), "a failure has none"),
        (lambda a: a[0].update(loss=0), "line 1: loss"),
    ],
)
def test_edited_answers_are_rejected(mine, change, cause):
    edit_answers(mine, change)
    assert_rejected(mine, "quick-10.jsonl.gz", cause)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("entry.json", b"", "not valid JSON"),
        ("entry.json", b"[" * 50_000, "not valid JSON"),
        ("entry.json", b"[]", "not a JSON object"),
        ("entry.json", b'{"format": 1, "name": "a", "name": "b"}', "repeated"),
        (ANSWERS, b"plain text", "gzip"),
        (ANSWERS, gzip.compress(b"{}" * 999)[:-9], "gzip"),
        (ANSWERS, gzip.compress(bytes(2**20)) * 2000, "once decompressed"),
        ("verified.json", b"{}", "accounts for"),
        ("source/weights.bin", bytes(2**23 + 1), "limit"),
    ],
    ids=range(9),
)
def test_a_malformed_file_is_named(mine, file, content, cause):
    (mine / file).write_bytes(content)
    assert_rejected(mine, Path(file).name, cause)


def test_a_missing_file_is_named(mine):
    (mine / ANSWERS).unlink()
    assert_rejected(mine, "quick-10.jsonl.gz", "cannot be read")


def test_links_are_not_followed(board, mine):
    (board / "entries" / "link").symlink_to(mine)
    assert_rejected(board / "entries" / "link", "not a plain folder")
    (mine / "source" / "link.py").symlink_to(board / "entries" / "random" / "entry.json")
    assert_rejected(mine, "link.py", "is a link")


def test_one_bad_entry_does_not_stop_the_rest(board, mine):
    (mine / "entry.json").unlink()
    assert [each.status for each in verify(board)] == ["self-reported", "rejected", "self-reported"]


@pytest.mark.parametrize("name", ["dfest", "DFEST", "d-fest", "dfest_plus", "lime"])
def test_no_other_code_takes_a_built_in_name(mine, name):
    assert_rejected(copy_entry(mine, name), "kept for a built-in")


def test_a_copy_of_a_built_in_is_neither_built_in_nor_a_baseline(board):
    original = board / "entries" / "random"
    assert read_entry(original).entry.baseline
    copy = read_entry(copy_entry(original, "coin")).entry
    assert (copy.built_in, copy.baseline) == (False, False)


def test_an_entry_cannot_pass_for_its_neighbour(mine):
    assert_rejected(copy_entry(mine, "mi-ne"), "too like")


def test_an_older_revision_is_outdated_and_not_rescored(board, mine):
    edit_entry(mine, lambda e: e["runs"][0].update(revision=0))
    edit_answers(mine, lambda answers: answers.pop())
    assert verdict(board, "mine", rerun=True).status == "outdated"
    assert not (board / "verified.json").exists()


def test_rescoring_never_runs_the_code(board, mine, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')\n".encode()
    (mine / "source" / "guess.py").write_bytes(code)
    assert_rejected(mine, "not the code that gave the answers")
    edit_entry(mine, lambda e: e["method"].update(version=source_version({"guess.py": code})))
    assert verdict(board, "mine").status == "self-reported"
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_mark_survives_windows(board, mine, encoding):
    edit_entry(mine, lambda e: e.update(author="Zoë 张 👩\u200d🔬"))
    mark(mine)
    edit_entry(mine, lambda e: e["runs"][0].update(failures=0.0))
    for path in (mine / "entry.json", board / "verified.json"):
        text = json.dumps(json.loads(path.read_text()), indent="\t", sort_keys=True)
        path.write_text(text + "\n\n", encoding=encoding, newline="\r\n")
    code = mine / "source" / "guess.py"
    code.write_text(code.read_text(), encoding="utf-8-sig", newline="\r\n")
    (mine / ANSWERS).write_bytes(gzip.compress(gzip.decompress((mine / ANSWERS).read_bytes()), 1))
    (mine / "desktop.ini").touch()
    (mine / "source" / "__pycache__").mkdir()
    (mine / "source" / "__pycache__" / "guess.pyc").touch()
    assert verdict(board, "mine").status == "verified"


def test_100_entries_build_each_truth_once(board, mine, monkeypatch):
    for name in ("random", "empty"):
        shutil.rmtree(board / "entries" / name)
    for number in range(99):
        copy_entry(mine, f"copy{number}")
    searches = Counter()

    def counting_key(boundary):
        def nearest(k):
            searches[type(boundary), boundary.dim, boundary.instance, k] += 1
            return boundary.nearest(k)

        return Key(boundary.distances, nearest)

    monkeypatch.setattr(Boundary, "key", counting_key)
    assert [each.status for each in verify(board)] == ["self-reported"] * 100
    assert set(searches.values()) == {1}
    assert len({search[:3] for search in searches}) == 84


def test_a_copy_of_the_reference_that_reads_the_key_is_rejected(board):
    method = {"origin": "built-in", "spec": "ideal-slopes", "version": "1"}
    assert_rejected(copy_entry(board / "entries" / "random", "new", method=method), "reads the key")
