"""Reading NumPy's files."""

import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.lib import format as npy

from contextures.data.files.folders import check_file
from contextures.runtime.errors import InputError, listing
from contextures.runtime.notices import Code, notify
from contextures.runtime.types import Matrix


def is_matrix(path: Path) -> bool:
    return path.suffix.lower() in (".npy", ".npz")


def read_matrix(path: Path) -> Matrix:
    """The array in a .npy file, memory-mapped, or the largest or the sparse one in a .npz file."""
    check_file(path)
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.lib.npyio.NpzFile):
            with loaded:
                loaded = _from_archive(loaded, path)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        reason = "it holds Python objects" if "object" in str(error).lower() else "it is damaged"
        raise InputError(f"{path} cannot be read as a NumPy array: {reason}.") from error
    if loaded.ndim == 0 or 0 in loaded.shape:
        raise InputError(f"{path} is empty: its array has the shape {loaded.shape}.")
    if loaded.dtype.kind == "c":
        raise InputError(f"{path} holds complex numbers. Give their real and imaginary parts.")
    return loaded


def _from_archive(archive: Any, path: Path) -> Matrix:
    if {"format", "shape", "data"} <= set(archive.files):
        return sp.csr_array(sp.load_npz(path))
    if not archive.files:
        return np.zeros(0)
    return archive[_largest(archive)]


def _largest(archive: Any) -> str:
    """The array with the most numbers, as the headers tell."""

    def merit(name: str) -> tuple[bool, int, int]:
        with archive.zip.open(f"{name}.npy") as file:
            if npy.read_magic(file) == (1, 0):
                shape, _, dtype = npy.read_array_header_1_0(file)
            else:
                shape, _, dtype = npy.read_array_header_2_0(file)
        return dtype.kind in "biuf", math.prod(shape), len(shape)

    return max(archive.files, key=merit)


def archive_columns(path: Path, n_rows: int) -> pd.DataFrame:
    """The one-dimensional arrays of a .npz file with one entry for each row, such as labels."""
    if path.suffix.lower() != ".npz":
        return pd.DataFrame(index=range(n_rows))
    with np.load(path, allow_pickle=False) as archive:
        if "format" in archive.files:
            return pd.DataFrame(index=range(n_rows))
        largest = _largest(archive)
        others = {}
        for name in archive.files:
            if name == largest:
                continue
            try:
                others[name] = archive[name]
            except ValueError as error:
                raise InputError(
                    f"The array {name!r} of {path} holds Python objects, which are never loaded. "
                    'Save it as numbers, or as text with "" for a gap.'
                ) from error
    if wide := [name for name, array in others.items() if array.ndim > 1]:
        notify(
            Code.PART_OF_FILE,
            f"{path.name}: the largest array, {largest!r}, was read, and not {listing(wide)}.",
        )
    columns = {name: array for name, array in others.items() if array.shape == (n_rows,)}
    return pd.DataFrame(columns, index=range(n_rows))
