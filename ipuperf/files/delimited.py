"""Rows of fields, as programs and spreadsheets write them. pandas does the parsing."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from ipuperf.files.text import numbered_lines

SPACES = " "
# A comma may be a decimal mark and a space part of a name, so they count only where the others are absent.
DELIMITERS = ("\t", ";", "|", ",", SPACES)
SAMPLE_LINES = 200
GROUPED = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"


def split(line: str, delimiter: str) -> list[str]:
    """A line's fields, without the empty ones at its end."""
    line = line.replace("\t", " ").strip() if delimiter == SPACES else line
    try:
        fields = [field.strip() for field in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error as error:
        raise ValueError(f"the line {line[:40]!r}... cannot be split into fields: {error}") from None
    while fields and not fields[-1]:
        fields.pop()
    return fields


def filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """The numbered lines that hold more than delimiters."""
    return ((number, line) for number, line in numbered_lines(text) if line.strip(' \t,;|"'))


def choose_delimiter(lines: list[str]) -> str:
    """The delimiter that cuts the most lines into one number of fields, two or more."""

    def agreement(delimiter: str) -> int:
        widths = Counter(len(split(line, delimiter)) for line in lines)
        return max((count for width, count in widths.items() if width > 1), default=0)

    for delimiter in DELIMITERS[:-1]:
        cut = [split(line, delimiter) for line in lines]
        # In "1 2 0,5" the comma is a decimal mark, and in "1 2<tab>3" the tab is just more space.
        spaced_numbers = any(re.fullmatch(r"\d+ +\d+( +\S+)*", row[0]) for row in cut if row)
        if 2 * sum(len(row) > 1 for row in cut) > len(lines) and not spaced_numbers:
            return delimiter
    return max((SPACES, *DELIMITERS), key=agreement)


def column_name(cell: str) -> str:
    """``Degree  StdDev`` as ``degree_stddev``."""
    return re.sub(r"[\s_-]+", "_", cell.strip().lower())


@dataclass(frozen=True)
class Rows:
    """The part of a text that holds rows: all after line ``skip``, comments already blanked."""

    text: str
    delimiter: str
    skip: int

    def lines(self) -> Iterator[tuple[int, str]]:
        return ((number, line) for number, line in filled_lines(self.text) if number > self.skip)

    def error(self, row: int, problem: str) -> ValueError:
        number, line = next(islice(self.lines(), row, None))
        return ValueError(f"line {number} ({line.strip()[:60]!r}) {problem}")

    def parse(self, width: int, as_text: tuple[int, ...] = ()) -> pd.DataFrame:
        """Columns 0 to ``width - 1``: numbers where every cell is one, and otherwise text."""
        start = 0
        for _ in range(self.skip):
            start = self.text.find("\n", start) + 1 or len(self.text)
        body = self.text[start:]
        if self.delimiter != SPACES:
            # Spreadsheets pad rows with delimiters, and write an empty row as nothing else.
            mark, body = re.escape(self.delimiter), body + "\n"
            if any(end in body for end in (self.delimiter + "\n", " \n", '""\n')):
                body = re.sub(rf'(?m)(?<!{mark})(?:^""|{mark} *(?:"")?)+$', "", body)
        try:
            with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
                return pd.read_csv(
                    io.BytesIO(body.encode()),
                    sep=r"\s+" if self.delimiter == SPACES else self.delimiter,
                    names=range(width),
                    index_col=False,
                    dtype=dict.fromkeys(as_text, object),
                    na_filter=False,
                    skipinitialspace=True,
                    low_memory=False,
                )
        except (pd.errors.ParserError, pd.errors.ParserWarning):
            for row, (_, line) in enumerate(self.lines()):
                if line.count('"') % 2:
                    raise self.error(row, "opens a quote that it does not close") from None
                if (found := len(split(line, self.delimiter))) > width:
                    raise self.error(row, f"has {found} fields, where {width} were expected") from None
            raise

    def numbers(self, column: pd.Series, what: str, optional: bool = False, whole: bool = False) -> np.ndarray:
        """A column as numbers. A decimal comma is understood where it cannot be grouping thousands."""
        if column.dtype.kind in "iuf":
            return column.to_numpy()
        cells = column.astype(str).str.strip().str.replace("\N{MINUS SIGN}", "-")
        comma, point = (cells.str.contains(mark, regex=False) for mark in ",.")
        grouped = cells.str.fullmatch(GROUPED)
        if grouped.any() and (whole or (comma.any() and (point.any() or grouped[comma].all()))):
            row = int(grouped.argmax())
            problem = f"has the {what} {cells.iloc[row]!r}, which may group thousands or mark decimals"
            raise self.error(row, f"{problem}; write it without grouping, and any decimals after a point")
        values = cells.str.replace(",", ".").map(_number_or_nan).to_numpy(np.float64)
        bad = np.isnan(values) & ~(optional & cells.str.lower().isin(["", "nan", "na", "n/a"]).to_numpy())
        if bad.any():
            cell = cells.iloc[bad.argmax()]
            problem = f"has the {what} {cell!r}, which is not a number" if cell else f"has no {what}"
            raise self.error(int(bad.argmax()), f"{problem}; correct the line or remove it")
        return values


def _number_or_nan(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan


def is_number(cell: str) -> bool:
    return not np.isnan(_number_or_nan(cell.replace(",", ".")))
