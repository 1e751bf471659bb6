"""Keeps a spreadsheet program from evaluating the text in an exported CSV file."""

import re

# Also after a semicolon or a line break, where a spreadsheet that expects semicolons starts a new cell.
_FORMULA_START = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@])|^(?=[\t\r])""")
_QUOTED_FORMULA_START = re.compile(r"^()(?=\s*[=+\-@])")


def escape_formulas(text: str, *, is_quoted: bool = False) -> str:
    """With `is_quoted`, the file quotes every cell, so only the start of `text` can begin a formula."""
    return (_QUOTED_FORMULA_START if is_quoted else _FORMULA_START).sub(r"\1'", text)
