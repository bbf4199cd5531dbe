"""The parts that a sequence network is made of."""
