"""The network of contrastive predictive coding."""

from contextures.data.sequences.preparation import WORD_BUCKETS
from contextures.neural.networks.base import Network
from contextures.neural.sequences import frames
from contextures.neural.sequences.causal import CAUSAL
from contextures.neural.sequences.module import Layout, SequenceNetwork
from contextures.neural.sequences.sentences import Sentences
from contextures.runtime.checks import check_choice, check_count
from contextures.runtime.errors import InputError, argument
from contextures.store.registry import saved_as

#: By preset and domain: the widths of a frame's code and of its context.
_WIDTHS = {
    "small": {"audio": (64, 192), "series": (64, 128), "images": (64, 96), "text": (384, 128)},
    "paper": {"audio": (512, 256), "images": (1024, 256), "text": (2400, 2400)},
}


@saved_as("CPC")
class CPC(Network):
    """The network of contrastive predictive coding, for the context `Future`.

    An encoder that suits the data turns each frame into a code, and a causal model sums up the
    codes so far.

    Parameters
    ----------
    causal : {"gru", "lstm", "convolution", "transformer"}, optional
        The causal model. By default a GRU, and for images the masked convolution.
    width : int, optional
        The width of a frame's code. The default depends on the preset and the kind of data.
    context_width : int, optional
        The width of the causal model. The default depends on the preset and the kind of data.
    hop : int, optional
        The steps of a series in one frame. By default from 1 to 8, aiming at 32 frames a series.
    preset : {"small", "paper"}, default="small"
        "small" trains on a CPU. "paper" is the paper's architecture for the kind of data.
    words : {"neighbors", "random"}, default="neighbors"
        For text. "neighbors" counts word vectors from the words around each, and fixes them.
        "random" starts them at random, and trains them with the rest.
    features : {"auto", "trained", "both"}, default="auto"
        "both" takes half of the components from an early copy of the network, which keeps what
        training drops but a new speaker may need. With four groups or more, that copy stops where
        it predicts held-out groups best. Otherwise it is untrained. It doubles the cost of
        `transform`. "auto" is "both" for audio under the preset "small", and else "trained".
    """

    name = "cpc"

    def __init__(
        self,
        causal: str | None = None,
        width: int | None = None,
        context_width: int | None = None,
        hop: int | None = None,
        preset: str = "small",
        words: str = "neighbors",
        features: str = "auto",
    ) -> None:
        self.causal = causal
        self.width = width
        self.context_width = context_width
        self.hop = hop
        self.preset = preset
        self.words = words
        self.features = features

    def build(self, shape: tuple[int, ...], outputs: int) -> SequenceNetwork:
        raise InputError(
            "The network cpc reads sequences. Use it with the context future, or change "
            f"{argument('network')}."
        )

    def module(self, layout: Layout) -> SequenceNetwork:
        """Return a new module, with fresh weights, for sequences of this `layout`."""
        widths = _WIDTHS[check_choice("preset", self.preset, _WIDTHS)].get(layout.domain)
        if widths is None:
            raise InputError("The paper has no architecture for series. Use the preset small.")
        width, context = (
            usual if given is None else check_count("A width", given, 1, 8192)
            for usual, given in zip(widths, (self.width, self.context_width), strict=True)
        )
        encoder = self._frames(layout, width)
        grid = layout.domain == "images"
        default_causal = "convolution" if grid else "gru"
        causal = check_choice("causal", self.causal or default_causal, CAUSAL)
        model = CAUSAL[causal](encoder.width, context, grid)
        return SequenceNetwork(layout, encoder, model, context)

    def keeps_early_copy(self, domain: str) -> bool:
        """Say whether half of the components come from an early copy, for this kind of data."""
        features = check_choice("features", self.features, ("auto", "trained", "both"))
        if features == "auto":
            return domain == "audio" and self.preset == "small"
        return features == "both"

    def _frames(self, layout: Layout, width: int) -> frames.Frames:
        paper = self.preset == "paper"
        if layout.domain == "text":
            counted = check_choice("words", self.words, ("neighbors", "random")) == "neighbors"
            vector = 400 if paper else min(2 * check_count("width", width, 4) // 3, 256)
            return Sentences(WORD_BUCKETS, vector, width, not paper, counted)
        if layout.domain == "images":
            if 2 * min(layout.shape[:2]) < max(*layout.shape[:2], 8):
                raise InputError("Patches need images of 4 pixels or more, and near to square.")
            greys = paper and layout.may_drop_colour
            return frames.Patches(layout.shape, 1024 if paper else width, paper, greys)
        if layout.rate:
            return frames.Convolutions(1, width) if paper else frames.Filters(layout.rate, width)
        hop = layout.hop if self.hop is None else check_count("hop", self.hop, 1, 4096)
        return frames.Strides(layout.shape[0], width, hop)
