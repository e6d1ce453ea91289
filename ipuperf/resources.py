"""Where the shipped data and notebooks are."""

from pathlib import Path


def resource(*parts: str) -> Path:
    """A path under ``data`` or ``notebooks``: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    root = package if (package / "data").is_dir() else package.parent
    return root.joinpath(*parts)
