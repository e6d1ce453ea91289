"""Matrix Market (Boisvert, Pozo and Remington, NIST IR 5935), coordinate and dense."""

import re

import numpy as np

from ipuperf.checks import one_of
from ipuperf.files.delimited import SPACES, Rows, filled_lines, split
from ipuperf.files.entries import MAX_DECLARED_VERTICES, Entries

BANNER = re.compile(r"\s*%+ *MatrixMarket\b(.*)", re.IGNORECASE)
BANNER_WITHIN = 1024  # characters


def has_banner(text: str) -> bool:
    return BANNER.search(text, 0, BANNER_WITHIN) is not None


def lacks_only_its_banner(text: str) -> bool:
    """Whether the first row reads as the size line of a square matrix."""
    rows = (line.split() for _, line in filled_lines(text) if not line.lstrip().startswith("%"))
    size = next(rows, [])
    return len(size) == 3 and size[0] == size[1] and all(map(str.isdigit, size))


def read_matrix_market(text: str, weight: bool | str | None) -> Entries:
    """SciPy's reader is not used: it refuses comments among the entries, and takes ``1,5`` for 1."""
    if weight not in (None, True, False):
        raise ValueError(f"Matrix Market has no column {weight!r}; pass weight=False, or leave it out")
    banner = BANNER.match(text)
    if has_banner(text) and not banner:
        raise ValueError("something comes before the '%%MatrixMarket' banner on line 1; remove it")
    text = re.sub("%.*", "", text)
    heading = filled_lines(text)
    number, size_line = next(heading, (1, ""))
    words = banner[1].lower().split() if banner else _guess_banner(next(heading, (0, ""))[1])
    layout, field, symmetry = _parse_banner(words)
    n, declared = _parse_sizes(number, size_line, layout, symmetry)

    rows = Rows(text, SPACES, number)
    width = (2 if layout == "coordinate" else 0) + (field != "pattern")
    table = rows.parse(width)
    if len(table) != declared:
        raise ValueError(
            f"line {number} declares {declared:,} entries, but {len(table):,} follow; "
            "the file is cut short, or that line needs correcting"
        )
    values = None if field == "pattern" else rows.numbers(table[width - 1], "value").astype(np.float64)
    if layout == "coordinate":
        sources, targets = (_indices(rows, rows.numbers(table[end], "index"), n) for end in (0, 1))
    else:
        assert values is not None
        sources, targets = _dense_positions(n, symmetry)
        # A dense matrix cannot leave an entry out, so there a zero is no edge.
        sources, targets, values = (array[values != 0] for array in (sources, targets, values))
    if weight and values is None:
        raise ValueError("a pattern matrix has no weights; leave weight= out")
    directed = symmetry in ("general", "skew-symmetric")
    entries = Entries(sources, targets, None if weight is False else values, directed, n)
    return entries.mirrored(sign=-1) if symmetry == "skew-symmetric" else entries


def _guess_banner(first_entry: str) -> list[str]:
    return ["matrix", "coordinate", "real" if len(first_entry.split()) > 2 else "pattern", "general"]


def _parse_banner(words: list[str]) -> tuple[str, str, str]:
    if len(words) != 4 or words[0] != "matrix" or words[1:3] == ["array", "pattern"]:
        raise ValueError("line 1 should read like '%%MatrixMarket matrix coordinate real general'")
    if words[2] == "complex":
        raise ValueError("line 1 declares complex values, which cannot be weights; save their magnitudes")
    return (
        one_of("layout on line 1:", words[1], ("coordinate", "array")),
        one_of("field on line 1:", words[2], ("real", "double", "integer", "pattern")),
        one_of("symmetry on line 1:", words[3], ("general", "symmetric", "skew-symmetric", "hermitian")),
    )


def _parse_sizes(number: int, line: str, layout: str, symmetry: str) -> tuple[int, int]:
    """The matrix's side, and how many entries must follow."""
    names = ["rows", "columns", "entries"][: 3 if layout == "coordinate" else 2]
    fields = split(line, SPACES)
    if len(fields) != len(names) or not all(map(str.isdecimal, fields)):
        raise ValueError(f"line {number} ({line.strip()[:60]!r}) should give the {', '.join(names)}")
    n, columns, *entries = map(int, fields)
    if n != columns:
        raise ValueError(f"line {number} declares a rectangular {n} x {columns} matrix; a graph's is square")
    if n > MAX_DECLARED_VERTICES:
        raise ValueError(f"line {number} declares {n:,} vertices; the limit is {MAX_DECLARED_VERTICES:,}")
    dense = {"general": n * n, "skew-symmetric": n * (n - 1) // 2}.get(symmetry, n * (n + 1) // 2)
    return n, entries[0] if entries else dense


def _indices(rows: Rows, indices: np.ndarray, n: int) -> np.ndarray:
    bad = (indices < 1) | (indices > n) | (indices != np.floor(indices))
    if bad.any():
        problem = f"has the index {indices[bad.argmax()]:g}, but Matrix Market counts from 1 to {n}"
        raise rows.error(int(bad.argmax()), problem)
    return indices.astype(np.int64, copy=False)


def _dense_positions(n: int, symmetry: str) -> tuple[np.ndarray, np.ndarray]:
    """Dense entries run down the columns, of the lower triangle unless the matrix is general."""
    if symmetry == "general":
        columns, rows = np.divmod(np.arange(n * n), n)
    else:
        columns, rows = np.triu_indices(n, int(symmetry == "skew-symmetric"))
    return rows + 1, columns + 1
