"""The local web page on which rows are labelled."""

from contextures.labelling.server import LabellingPage

__all__ = ["LabellingPage"]
