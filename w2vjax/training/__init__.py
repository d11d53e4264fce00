"""From a prepared corpus and options to a finished run directory. Start at `train.py`."""
