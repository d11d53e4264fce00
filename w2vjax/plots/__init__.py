"""Plot words in two or three dimensions, as a figure or an interactive page. Imports no JAX."""

from w2vjax.plots.output import save_plot
from w2vjax.plots.projection import Projection, arrange

__all__ = ["Projection", "arrange", "save_plot"]
