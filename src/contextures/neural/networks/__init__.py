"""Networks. Those in `__all__` can also be named as text."""

from contextures.neural.networks.cpc import CPC
from contextures.neural.networks.lenet import LeNet
from contextures.neural.networks.mlp import MLP
from contextures.neural.networks.resnet import ResNet
from contextures.neural.networks.standard_resnets import ResNet18, ResNet50
from contextures.neural.networks.vit import ViT

__all__ = ["CPC", "MLP", "LeNet", "ResNet", "ResNet18", "ResNet50", "ViT"]
