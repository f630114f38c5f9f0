"""Keep a spreadsheet from running a CSV cell as a formula, and get the text back."""

import re

# Text that already starts with apostrophes gets one more, so that the guard can always be undone.
_FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(cell: str) -> str:
    """Undo `guard`. Any other leading apostrophe is part of the text."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
