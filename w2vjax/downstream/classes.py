"""Word classes by k-means, like word2vec's `-classes`."""

from sklearn.cluster import KMeans

from w2vjax.config import TrainConfig
from w2vjax.errors import UserError
from w2vjax.vectors import Vectors

MAX_ITERATIONS = 30


def word_classes(vectors: Vectors, classes: int, *, seed: int = 0) -> dict[str, int]:
    """Cluster words by k-means on their unit vectors.

    Args:
        vectors: The word vectors.
        classes: The number of clusters.
        seed: The seed of the initial centers.

    Returns:
        Each word's class. Classes are numbered from 0, in the order of their most frequent words.

    Raises:
        UserError: `classes` is below 1 or above the number of words, or `seed` is invalid.
    """
    if not 1 <= classes <= len(vectors):
        raise UserError(f"--classes must be from 1 to the {len(vectors):,} words, not {classes}")
    random_state = TrainConfig(seed=seed).seed % 2**32
    kmeans = KMeans(classes, max_iter=MAX_ITERATIONS, random_state=random_state)
    clusters = kmeans.fit_predict(vectors.get_normed_vectors()).tolist()
    class_indices = {cluster: index for index, cluster in enumerate(dict.fromkeys(clusters))}
    return {word: class_indices[cluster] for word, cluster in zip(vectors, clusters, strict=True)}
