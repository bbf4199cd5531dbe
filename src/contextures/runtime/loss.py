"""The losses. They are here so that trees can be compiled without importing the targets."""

from enum import IntEnum


class Loss(IntEnum):
    SQUARE = 0  # of centred numbers
    LOGISTIC = 1  # of targets from 0 to 1
    SOFTMAX = 2  # of three or more one-hot classes, which all occur
