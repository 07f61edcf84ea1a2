"""The grid of tables by samplers as a LaTeX table, which needs no package."""

import math
import unicodedata

from autobalance.report.comparison_grid import Score, ScoreGrid

# More columns of `0.512 ± 0.034` than this do not fit the width of an article.
_MOST_COLUMNS = 4
# The groups that surround a character keep it from joining its neighbours, as in `--` and `\\[`.
_ESCAPES = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*`"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
}
# What pdfLaTeX prints in its default font encoding, besides ASCII.
_LATIN = frozenset(
    "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿ"
    "ĀāĂăĆćČčĎďĒēĖėĚěĞğĪīİıŁłŃńŇňŌōŐőŒœŘřŚśŞşŠšŢţŤťŪūŮůŰűŹźŻżŽž–—‘’“”"
)


def latex_table(grid: ScoreGrid) -> str:
    """Write the grid as a `table` environment. Many samplers are split into stacked blocks."""
    caption = f"{grid.caption} The best of each row is bold."
    if grid.has_gaps:
        caption += " A dash marks a sampler that could not run."
    n_blocks = math.ceil(len(grid.samplers) / _MOST_COLUMNS)
    width = math.ceil(len(grid.samplers) / n_blocks)

    lines = [
        r"\begin{table}",
        r"\centering",
        r"\footnotesize",
        r"\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{escaped(caption)}}}",
        r"\medskip",
        rf"\begin{{tabular}}{{l{'c' * width}}}",
        r"\hline",
    ]
    for start in range(0, len(grid.samplers), width):
        lines += _block(grid, slice(start, start + width))
    lines += [r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def _block(grid: ScoreGrid, columns: slice) -> list[str]:
    """Write the lines for some of the samplers."""
    headings = [escaped(name) for name in grid.samplers[columns]]
    lines = [_row("Table", headings), r"\hline"]
    for table, scores in grid.rows.items():
        lines.append(_row(escaped(table), [_cell(score) for score in scores[columns]]))
    lines.append(r"\hline")
    if grid.mean_ranks:
        ranks = [f"{rank:.2f}" for rank in grid.mean_ranks[columns]]
        lines += [_row("Mean rank", ranks), r"\hline"]
    return lines


def _row(heading: str, cells: list[str]) -> str:
    return " & ".join([heading, *cells]) + r" \\"


def _cell(score: Score | None) -> str:
    if score is None:
        return "--"
    text = score.text(r" $\pm$ ").replace("-", "$-$")
    if score.is_best:
        return rf"\textbf{{{text}}}"
    return text


def escaped(text: str) -> str:
    """Turn any text into LaTeX that prints it, and that runs no command of the text's."""
    one_line = " ".join(unicodedata.normalize("NFC", text).split())
    latex = "".join(_escaped_character(character) for character in one_line)
    while "--" in latex:
        latex = latex.replace("--", "-{}-")
    return latex


def _escaped_character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    code = f"{{[}}U+{ord(character):04X}{{]}}"
    if not character.isprintable():
        return code
    if character.isascii() or character in _LATIN:
        return character
    # XeLaTeX and LuaLaTeX take any character. pdfLaTeX would stop, so it prints the code.
    return rf"\ifdefined\Umathcode {character}\else{code}\fi{{}}"
