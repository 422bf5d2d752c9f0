"""Users' text, made safe for the formats that we write."""

import re

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # Braces keep these from being read as an option of the line break before them.
    | {character: "{" + character + "}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "·": r"$\cdot$",
    }
)


def escape_markdown(text: str) -> str:
    """Text that shows as itself, on one line, in a Markdown table or paragraph."""
    plain = re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", " ".join(text.split()))
    return plain.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def escape_latex(text: str) -> str:
    """Text that LaTeX sets as itself."""
    return text.translate(_LATEX)


def escape_csv(text: str) -> str:
    """Text that a spreadsheet will not run as a formula. Quoting is left to the CSV writer."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
