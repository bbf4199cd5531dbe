"""Training objectives. Those in `__all__` can also be named as text."""

from contextures.neural.objectives.barlow_twins import BarlowTwins
from contextures.neural.objectives.bradley_terry import BradleyTerry
from contextures.neural.objectives.cross_entropy import CrossEntropy
from contextures.neural.objectives.denoising import Denoising
from contextures.neural.objectives.distillation import Distillation
from contextures.neural.objectives.graph_embedding import GraphEmbedding
from contextures.neural.objectives.info_nce import InfoNCE
from contextures.neural.objectives.kise import KISE
from contextures.neural.objectives.masked_autoencoder import MaskedAutoencoder
from contextures.neural.objectives.masked_reconstruction import MaskedReconstruction
from contextures.neural.objectives.neural_ef import NeuralEF
from contextures.neural.objectives.neural_svd import NeuralSVD
from contextures.neural.objectives.non_contrastive import NonContrastive
from contextures.neural.objectives.reward import RewardModelling
from contextures.neural.objectives.simclr import SimCLR
from contextures.neural.objectives.spectral_contrastive import SpectralContrastive
from contextures.neural.objectives.supervised import Supervised
from contextures.neural.objectives.svme import SVME
from contextures.neural.objectives.vicreg import VICReg

__all__ = [
    "KISE",
    "SVME",
    "BarlowTwins",
    "BradleyTerry",
    "CrossEntropy",
    "Denoising",
    "Distillation",
    "GraphEmbedding",
    "InfoNCE",
    "MaskedAutoencoder",
    "MaskedReconstruction",
    "NeuralEF",
    "NeuralSVD",
    "NonContrastive",
    "RewardModelling",
    "SimCLR",
    "SpectralContrastive",
    "Supervised",
    "VICReg",
]
