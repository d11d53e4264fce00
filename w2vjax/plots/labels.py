"""Position each label near its marker, where it overlaps no other label or marker."""

import numpy as np

# The gaps between a marker and its label, in points, and the directions tried, in order of
# preference.
GAPS = (4, 9, 16, 25, 36, 50, 70, 95)
ANGLES = np.radians([0, 180, 90, 270, 45, 135, 315, 225, 20, 160, 340, 200, 70, 110, 290, 250])
MARKER_RADIUS = 3
ARROW_SAMPLES, LEADER_SAMPLES = 60, 10
# A line through a label costs as much as this many points of distance.
CROSSING_PENALTY = 30


def position_labels(
    markers: np.ndarray, sizes: np.ndarray, bounds: np.ndarray, arrows: list[tuple[int, int]]
) -> np.ndarray:
    """Return each label's center, or NaN if it does not fit. Earlier labels have priority.

    Args:
        markers: Positions in points, of shape (n, 2).
        sizes: Each label's width and height, of shape (n, 2).
        bounds: The lower left and upper right corners of the area for labels.
        arrows: Pairs of marker indices. Labels avoid the lines between them where possible.
    """
    centers = np.full_like(markers, np.nan)
    obstacles, obstacle_extents = markers, np.full_like(markers, MARKER_RADIUS)
    line_points = np.reshape(
        [np.linspace(markers[tail], markers[head], ARROW_SAMPLES) for tail, head in arrows], (-1, 2)
    )
    gaps = np.repeat(GAPS, len(ANGLES))
    directions = np.tile(np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]), (len(GAPS), 1))
    # An extent is half of a box's width and height.
    for index, (marker, extent) in enumerate(zip(markers, sizes / 2, strict=True)):
        candidates = marker + directions * gaps[:, None] + np.clip(1.5 * directions, -1, 1) * extent
        radius = GAPS[-1] + 2 * extent
        is_near = (abs(obstacles - marker) < radius + obstacle_extents).all(axis=1)
        is_free = ~_has_overlap(candidates, extent + obstacle_extents[is_near], obstacles[is_near])
        lower, upper = candidates - extent, candidates + extent
        is_free &= ((lower >= bounds[0]) & (upper <= bounds[1])).all(axis=1)
        if not is_free.any():
            continue
        # Sample the leader line from the marker to each candidate.
        leaders = np.linspace(marker, np.clip(marker, lower, upper), LEADER_SAMPLES, axis=1)
        is_label = is_near & (np.arange(len(obstacles)) >= len(markers))
        crosses_label = _has_overlap(
            leaders.reshape(-1, 2), obstacle_extents[is_label], obstacles[is_label]
        ).reshape(len(candidates), -1)
        near_line_points = line_points[(abs(line_points - marker) < radius).all(axis=1)]
        has_crossing = crosses_label.any(axis=1) | _has_overlap(
            candidates, extent, near_line_points
        )
        best = np.where(is_free, gaps + CROSSING_PENALTY * has_crossing, np.inf).argmin()
        centers[index], line_points = candidates[best], np.vstack([line_points, leaders[best]])
        obstacles = np.vstack([obstacles, centers[index]])
        obstacle_extents = np.vstack([obstacle_extents, extent])
    return centers


def _has_overlap(points: np.ndarray, extents: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Return whether each of `points` is in any box with these `centers` and `extents`."""
    return (abs(points[:, None] - centers) < extents).all(axis=2).any(axis=1)
