"""A pooled network for multi-label classification."""

from skrnn._nn.dropout import Dropout
from skrnn._nn.layer import Layer, add, chain
from skrnn._nn.linear import Linear
from skrnn._nn.pooling import MaxPool
from skrnn._persistence.parts import saved_part
from skrnn._training.networks import PooledNetwork


@saved_part("labelwise_network", "stack pooling")
class LabelwiseNetwork(PooledNetwork):
    """A label often depends on one word, and one pooled vector cannot hold the evidence for every
    label. So each label also scores every state, and adds its maximum."""

    def layers(self, inputs: Layer, direct_paths: list[Layer], n_outputs: int) -> Layer:
        output = Linear("output.weight", n_outputs, bias="output.bias")
        whole = chain(self.pool(), Dropout(), output)
        best_step = chain(Linear("output.step", n_outputs), MaxPool())
        return add(chain(inputs, self.stack.layers(), add(whole, best_step)), *direct_paths)
