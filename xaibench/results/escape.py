"""Users' text, made safe for the formats that we write."""

import re
import unicodedata


def _greek_name(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA").lower()
    return name.capitalize() if letter.isupper() else name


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
        "–": "--",
        "—": "---",
        "−": "$-$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "∞": r"$\infty$",
        "→": r"$\rightarrow$",
    }
    | {letter: f"$\\{_greek_name(letter)}$" for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"}
)
# Beyond ASCII, pdfLaTeX with no package has these, and Latin letters with most accents.
_LATEX_LETTERS = "ßæÆøØœŒłŁ×±°µ²³…‘’“”"
_OGONEK = "\u0328"


def escape_markdown(text: str) -> str:
    """Text that shows as itself, on one line, in a Markdown table or paragraph."""
    plain = re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", " ".join(text.split()))
    return plain.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def escape_latex(text: str) -> str:
    """Text that LaTeX sets as itself. A character that would stop pdfLaTeX shows as its code."""
    composed = unicodedata.normalize("NFC", re.sub(r"\s", " ", text))
    plain = re.sub("-(?=-)", "-\0", composed).translate(_LATEX).replace("\0", "{}")
    return re.sub("[^ -~]", lambda found: _latex_letter(found[0]), plain)


def _latex_letter(letter: str) -> str:
    base, *accents = list(unicodedata.normalize("NFD", letter))
    accented = letter < "\u0180" and base.isascii() and accents and _OGONEK not in accents
    return letter if accented or letter in _LATEX_LETTERS else f"{{[}}U+{ord(letter):04X}{{]}}"


def escape_csv(text: str) -> str:
    """Text that a spreadsheet will not run as a formula. Quoting is left to the CSV writer."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
