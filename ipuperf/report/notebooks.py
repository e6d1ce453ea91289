"""Running the shipped notebooks to export their figures."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from tqdm import tqdm

from ipuperf.files.text import FilePath, staging
from ipuperf.resources import resource

CLAIMS = "claims.csv"


def find_notebooks(names: Sequence[str] = ()) -> list[Path]:
    """The notebooks named as ``03_load_time`` or ``03``; with no names, all of them."""
    shipped = sorted(resource("notebooks").glob("[0-9]*.ipynb"))
    by_name = {name: path for path in shipped for name in (path.stem, path.stem.partition("_")[0])}
    wanted = [Path(name).name.removesuffix(".ipynb").zfill(2) for name in names]
    if unknown := [name for name in wanted if name not in by_name]:
        raise ValueError(f"there is no notebook {unknown[0]!r}; choose from {', '.join(path.stem for path in shipped)}")
    return sorted({by_name[name] for name in wanted}) or shipped


def export_figures(notebooks: Sequence[Path], out: FilePath, style: str = "ieee") -> list[str]:
    """Run the notebooks, and only if all succeed, move what they wrote into ``out``. Returns the files' names."""
    books = {path: nbformat.read(path, as_version=4) for path in notebooks}
    cells = sum(cell.cell_type == "code" for book in books.values() for cell in book.cells)
    with (
        staging(out) as staged,
        TemporaryDirectory() as workspace,
        tqdm(total=cells, unit="cell", leave=False) as bar,
    ):
        # The notebooks write to figures/ under their working folder, and add to the verdicts there.
        written = Path(workspace, "figures")
        written.mkdir()
        if (earlier := staged.parent / CLAIMS).exists():
            shutil.copy(earlier, written)
        for path, book in books.items():
            bar.set_description(path.stem)
            _execute(path, book, workspace, style, bar)
        return sorted(Path(shutil.copy(file, staged)).name for file in written.iterdir())


def _execute(path: Path, book: nbformat.NotebookNode, workspace: str, style: str, bar: tqdm) -> None:
    # With no folders to search, the kernel is this Python, whatever kernels the user has installed.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), transport_encryption="auto")
    client = NotebookClient(book, km=manager, on_cell_executed=lambda **_: bar.update())
    try:
        client.execute(cwd=workspace, env=os.environ | {"IPUPERF_STYLE": style}, cleanup_kc=True)
    except (CellExecutionError, DeadKernelError) as error:
        cause = re.sub(r"\x1b\[[\d;]*m", "", str(error)).strip().splitlines()[-1]
        raise ValueError(f"{path.name} failed, so no file was changed: {cause}") from None
