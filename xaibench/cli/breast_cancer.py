"""xaibench reproduce breast-cancer"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option


def command(
    out: Annotated[Path, Option(help="A folder for the three figures.")] = Path("breast-cancer"),
) -> None:
    """Redraw the poster's breast-cancer figures, and score DFEST and LIME against the truth."""
    from xaibench.studies.breast_cancer import FIGURES, K, run_study
    from xaibench.studies.folders import prepare_folder

    folder = out.expanduser()
    prepare_folder(folder, FIGURES)
    study = run_study()
    print(f"Against the true top {K} of a logistic model at test row 0. Lower loss is better.\n")
    print(study.scores.to_string(index=False, float_format="{:.3f}".format))
    study.save_figures(folder)
    print(f"Wrote {', '.join(FIGURES)} in {folder}.", file=sys.stderr)
