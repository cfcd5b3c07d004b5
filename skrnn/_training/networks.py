"""The ways from a sequence's inputs to its scores."""

from skrnn._nn.layer import Layer, add, chain
from skrnn._nn.linear import Dropout, Linear, zeros
from skrnn._nn.pooling import AttentionPool, LastPool, MaxPool, MeanPool
from skrnn._nn.stack import Stack
from skrnn._persistence.parts import saved_part

POOLINGS = {"max": MaxPool, "mean": MeanPool, "last": LastPool, "attention": AttentionPool}


@saved_part("pooled_network", "stack pooling")
class PooledNetwork:
    """Scores for each sequence."""

    stack: Stack
    pooling: str

    def pool(self) -> Layer:
        return POOLINGS[self.pooling](self.stack.bidirectional)

    def layers(self, inputs: Layer, skips: list[Layer], n_outputs: int) -> Layer:
        return add(chain(inputs, self.stack.layers(), self._readout(n_outputs)), *skips)

    def _readout(self, n_outputs: int) -> Layer:
        return chain(self.pool(), Dropout(), Linear("output.weight", n_outputs, bias="output.bias"))


@saved_part("labelwise_network", "stack pooling")
class LabelwiseNetwork(PooledNetwork):
    """For several labels. A label often depends on one word, and one pooled vector cannot hold the
    evidence for every label. So each label also scores every state, and adds its maximum."""

    def _readout(self, n_outputs: int) -> Layer:
        return add(super()._readout(n_outputs), chain(Linear("output.step", n_outputs), MaxPool()))


@saved_part("per_step_network", "stack")
class PerStepNetwork:
    """Scores for each token. A skip connection from its features helps from the first update."""

    stack: Stack

    def layers(self, inputs: Layer, skips: list[Layer], n_outputs: int) -> Layer:
        rnn, output = self.stack.layers(), Linear("output.weight", n_outputs, bias="output.bias")
        direct = Linear("output.direct", n_outputs, zeros)
        return chain(inputs, add(chain(rnn, Dropout(), output), direct))


Network = PooledNetwork | PerStepNetwork
