"""Networks. Those imported here can also be named as text."""

from contextures.neural.networks.cpc import CPC
from contextures.neural.networks.lenet import LeNet
from contextures.neural.networks.mlp import MLP
from contextures.neural.networks.resnet import ResNet
from contextures.neural.networks.vit import ViT

__all__ = sorted(name for name in dir() if name[0].isupper())
