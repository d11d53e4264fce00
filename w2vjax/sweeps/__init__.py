"""Train many settings in one directory, and report their scores as tables and plots."""

from w2vjax.sweeps.directory import Run
from w2vjax.sweeps.estimates import Estimate, estimate_difference
from w2vjax.sweeps.reporting import Report, report
from w2vjax.sweeps.running import sweep
from w2vjax.sweeps.settings import grid

__all__ = ["Estimate", "Report", "Run", "estimate_difference", "grid", "report", "sweep"]
