"""The progress bar of preparation and training."""

import threading

from tqdm import tqdm


class ProgressBar(tqdm):
    """A bar for one process. tqdm's own lock starts a second interpreter that tracks it."""

    _lock = threading.RLock()
