"""An image as a file that any browser shows."""

import io
from dataclasses import dataclass
from pathlib import Path

from contextures.data.images.reading import array_image, eight_bit, opened_image
from contextures.data.views import Media, Shown, in_unit_range
from contextures.runtime.types import Array


@dataclass(frozen=True)
class ShownImage(Shown):
    source: Array | Path

    def media(self, longest_side: int, most_seconds: float) -> Media | None:
        """A small picture keeps its exact pixels, and a photograph is compressed."""
        if not isinstance(self.source, Path):
            image = array_image(in_unit_range(self.source)).convert("RGB")
        elif (opened := opened_image(self.source)) is not None:
            image = eight_bit(opened).convert("RGB")
        else:
            return None
        kind = "png" if max(image.size) <= longest_side else "jpeg"
        image.thumbnail((longest_side, longest_side))
        image.save(content := io.BytesIO(), kind)
        return Media(f"image/{kind}", content.getvalue())
