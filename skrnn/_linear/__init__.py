"""The linear models that stand beside the network, and the blend of their scores with its own."""
