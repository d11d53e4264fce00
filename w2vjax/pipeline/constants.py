"""The variable type for a module's fixed arrays."""

from flax import nnx


class Constant(nnx.Variable):
    """An array that the step reads on the device and that training does not update."""
