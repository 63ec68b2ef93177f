"""Writing tables as LaTeX that needs only booktabs and graphicx, in any font encoding."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from html.entities import name2codepoint

from ..analysis.names import printable
from ..tables.sheet import CHECK, Cell, Grid, Header, Sheet

# A float cannot break across pages, so a long table becomes several.
_LINES_PER_FLOAT = 48
_NOTE_LINE = 75  # characters of a note that fit a line of a two-column paper
_FLOATS_PER_FLUSH = 12  # LaTeX holds only so many unplaced floats

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_MATHS = {"±": r"\pm", "×": r"\times", "−": "-", "≤": r"\leq", "≥": r"\geq", "→": r"\to"}
_MATHS |= {"<": "<", ">": ">", "|": "|", "·": r"\cdot", "µ": r"\mu", "°": r"^\circ", "²": "^2"}
_MATHS |= {chr(name2codepoint[name]): f"\\{name}" for name in _GREEK.split()}
_SYMBOLS = {char: f"\\{char}" for char in "&%$#_{}"}
_SYMBOLS |= {char: f"${name}$" for char, name in _MATHS.items()}
_SYMBOLS |= {char: f"{{{char}}}" for char in "[]*"}  # else read as arguments of a line break
_SYMBOLS |= {char: rf"\texttt{{\char{ord(char)}}}" for char in '"~^'}
_SYMBOLS |= {"\\": r"\textbackslash{}", "`": "{`}", "–": "--", "—": "---", "\u00a0": "~"}
_SYMBOLS |= {"\u2018": "{`}", "\u2019": "'", "“": "``", "”": "''", "…": r"\dots{}"}
_LETTERS = {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l"}
_LETTERS |= {"Ł": "L", "\u0131": "i"}
_SYMBOLS |= {char: f"\\{name}{{}}" for char, name in _LETTERS.items()}
# Unicode's combining accents, and LaTeX's commands for them.
_ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "="}
_ACCENTS |= {"\u0306": "u", "\u0307": ".", "\u0308": '"', "\u030a": "r", "\u030b": "H"}
_ACCENTS |= {"\u030c": "v", "\u0327": "c"}
_MINUS = re.compile(r"(?:^|(?<=[ (\[]))-(?=\d)")
_LIGATURE = re.compile(r"(?<=[-',])(?=[-',])")


@lru_cache(maxsize=4096)
def escape(text: str) -> str:
    text = _MINUS.sub("−", unicodedata.normalize("NFC", printable(text)))
    return "{}".join("".join(map(_character, part)) for part in _LIGATURE.split(text))


def _character(char: str) -> str:
    if char in _SYMBOLS or char.isascii():
        return _SYMBOLS.get(char, char)
    letter, *accents = list(unicodedata.normalize("NFD", char))
    if not (letter.isascii() and letter.isalpha() and all(each in _ACCENTS for each in accents)):
        return f"{{[}}U+{ord(char):04X}{{]}}"  # pdflatex has no glyph for it, and would stop
    for accent in accents:
        letter = f"\\{_ACCENTS[accent]}{{{letter}}}"
    return letter


def write(sheet: Sheet) -> str:
    pieces = [piece for grid in sheet.grids for piece in _tabulars(grid)]
    pieces += [*_notes(sheet.legend("Bold")), *_notes(sheet.findings)]
    floats: list[list[str]] = [[]]
    used = 0.0
    for lines, source in pieces:
        if floats[-1] and used + lines > _LINES_PER_FLOAT:
            floats.append([])
            used = 0
        floats[-1].append(source)
        used += lines
    warning = f"\\textbf{{{escape(sheet.partial)}}} " if sheet.partial else ""
    out = [r"% Needs \usepackage{booktabs,graphicx}."]
    for number, sources in enumerate(floats):
        caption = f"\\caption{{{warning}{escape(sheet.caption)}}}\\label{{tab:{sheet.name}}}"
        if number:
            caption = rf"{{\footnotesize \tablename~\thetable, continued. {warning}\par}}"
            if number % _FLOATS_PER_FLUSH == 0:
                out.append(r"\clearpage")
        out += [r"\begin{table}[tp]", r"\centering", caption, r"\smallskip\footnotesize"]
        if any(r"\checkmark" in source for source in sources):
            out.append(r"\providecommand{\checkmark}{$\surd$}% amssymb's, if it is loaded")
        out += [r"\setlength{\tabcolsep}{4pt}", "\n\\par\\medskip\n".join(sources), r"\end{table}"]
    return "\n".join(out) + "\n"


def _notes(sentences: list[str]) -> Iterator[tuple[float, str]]:
    batch: list[str] = []
    for index, sentence in enumerate(sentences, 1):
        batch.append(sentence)
        lines = sum(map(len, batch)) / _NOTE_LINE + 1
        if lines > _LINES_PER_FLOAT / 2 or index == len(sentences):
            text = "\n".join(map(escape, batch))
            yield lines, f"\\parbox{{\\linewidth}}{{\\scriptsize\\raggedright\n{text}}}"
            batch = []


def _tabulars(grid: Grid) -> Iterator[tuple[float, str]]:
    """The grid in pieces that each fit a float, with their heights in lines."""
    body: list[str] = []
    for heading, lines in grid.groups:
        head = [r"\midrule"]
        if heading:
            title = rf"\emph{{{escape(heading)}}}"
            head.append(rf"\multicolumn{{{len(grid.headers)}}}{{@{{}}l}}{{{title}}} \\")
        rows = [" & ".join(map(_cell, line)) + r" \\" for line in lines]
        for start in range(0, len(rows), _LINES_PER_FLOAT - 6):
            part = head + rows[start : start + _LINES_PER_FLOAT - 6]
            if body and len(body) + len(part) > _LINES_PER_FLOAT:
                yield _tabular(grid, body)
                body = []
            body += part
    yield _tabular(grid, body)


def _alignment(header: Header) -> str:
    return "c" if header.centred else "l" if header.left else "r"


def _cell(cell: Cell) -> str:
    if cell.text == CHECK:
        return r"\checkmark"
    text = rf"\textbf{{\boldmath {escape(cell.text)}}}" if cell.bold else escape(cell.text)
    return rf"{text}\rlap{{$^{{{cell.mark}}}$}}" if cell.mark else text


def _tabular(grid: Grid, body: list[str]) -> tuple[float, str]:
    head, spans = [], grid.spans
    if any(over for over, *_ in spans):
        titles = (rf"\multicolumn{{{b - a + 1}}}{{c}}{{{escape(over)}}}" for over, a, b in spans)
        head.append(" & ".join(titles) + r" \\")
        head.append(" ".join(rf"\cmidrule(lr){{{a + 1}-{b + 1}}}" for over, a, b in spans if over))
    head.append(" & ".join(escape(header.text) for header in grid.headers) + r" \\")
    columns = "".join(map(_alignment, grid.headers))
    lines = [
        # Shrinks a table that is wider than the column, and leaves a narrower one alone.
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{@{{}}{columns}}}",
        *(r"\toprule", *head, *body, r"\bottomrule"),
        r"\end{tabular}}",
    ]
    return len(head) + len(body) - body.count(r"\midrule") / 2 + 1, "\n".join(lines)
