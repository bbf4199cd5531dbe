"""Images: an array of three or four dimensions, or a folder of picture files."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from contextures.data.forms import as_matrix_rows
from contextures.data.images.layout import image_layout
from contextures.data.images.reading import IMAGE_SUFFIXES, image_chunks, read_images
from contextures.data.images.showing import ShownImage
from contextures.data.input import Input, NetworkUse
from contextures.data.matrix.input import MatrixInput
from contextures.data.matrix.preparation import MatrixPreparation
from contextures.data.preparation import Preparation
from contextures.data.shapes import is_series
from contextures.data.signals.showing import Curves
from contextures.data.source import MediaFolder
from contextures.data.views import RowView
from contextures.runtime.types import Array, Matrix, dense

# A network needs many images to learn from, and sides long enough to crop. Large ones would take
# hours on a CPU, and are better served by a pretrained model.
_LEAST_IMAGES = 2000
_LEAST_SIDE = 12
_LONGEST_SIDE = 64
# SimCLR's recipe. Grey images are often writing, so they are not flipped.
_COLOUR_AUGMENTATION = "compose(crop:ratio=0.7,flip,colour,greyscale)"
_GREY_AUGMENTATION = "crop:ratio=0.6,degrees=15.0"


class ImageInput(MatrixInput):
    """Each row is flattened, and its shape is kept for the contexts and networks that need it.

    An array of series comes here too, unless a context reads it in order. `is_series` tells it.
    """

    def __init__(self, X: Array) -> None:
        super().__init__(X)
        self.image_shape = X.shape[1:]
        if X.dtype == np.uint8 and is_series(self.image_shape):  # bytes are pixels, however tall
            self.image_shape += (1,)

    def images(self) -> Array:
        return dense(self.rows).reshape(-1, *self.image_shape)

    def views(self, rows: Array) -> list[RowView]:
        arrays = dense(self.rows[rows]).reshape(-1, *self.image_shape)
        if self._is_picture():
            return [RowView(shown=ShownImage(array)) for array in arrays]
        return [RowView(shown=Curves(array.reshape(len(array), -1))) for array in arrays]

    def _is_picture(self) -> bool:
        if is_series(self.image_shape):
            return False
        return len(self.image_shape) == 2 or sorted(self.image_shape)[:-2] in ([1], [3])

    def preparation(self, scale: bool | None) -> Preparation:
        rows = as_matrix_rows(self.rows, least_rows=2)
        return MatrixPreparation.fit(rows, bool(scale), self.image_shape)

    def other_preparation(self) -> None:
        """Pixels share one unit, and standardising would only blow up the quiet ones."""

    def scale_without_labels(self) -> bool:
        return False

    def like(self, rows: Matrix) -> Input:
        return ImageInput(dense(rows).reshape(-1, *self.image_shape))

    def network_use(self) -> NetworkUse:
        layout = image_layout(self.image_shape)
        if layout is None or is_series(self.image_shape):
            return NetworkUse()
        (channels, _, _), _ = layout
        spec = _COLOUR_AUGMENTATION if channels == 3 else _GREY_AUGMENTATION
        return NetworkUse(spec, is_worth_trying=self._gains_from_network())

    def _gains_from_network(self) -> bool:
        sides = sorted(self.image_shape)[-2:]
        is_enough = len(self) >= _LEAST_IMAGES and min(sides) >= _LEAST_SIDE
        has_torch = all(find_spec(name) for name in ("torch", "kornia"))
        return self._is_picture() and is_enough and max(sides) <= _LONGEST_SIDE and has_torch


class ImageFolder(MediaFolder):
    holds = "images"
    suffixes = IMAGE_SUFFIXES

    @staticmethod
    def shown(file: Path) -> ShownImage:
        return ShownImage(file)

    def suits(self, preparation: Preparation) -> bool:
        shape = preparation.image_shape or ()
        return len(shape) == 2 or shape[2:] in ((1,), (3,))

    def read_all(self) -> tuple[Any, list[str]]:
        return read_images(self.path, self.files, self.data.image_size)

    def read_some(self, preparation: Preparation) -> Iterator[tuple[Any, list[str]]]:
        return image_chunks(self.path, self.files, preparation.image_shape or ())
