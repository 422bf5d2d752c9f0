"""Copy the leaderboard's entries and marks into the package, for ``xb.load_leaderboard``."""

from pathlib import Path

from xaibench.board.publish import publish

ROOT = Path(__file__).resolve().parents[1]

if __name__ == "__main__":
    changed = publish(ROOT / "leaderboard", ROOT / "xaibench/results/published_entries")
    print(f"Updated {', '.join(changed)}" if changed else "The package is up to date.")
