"""Cleveland's robust local regression. statsmodels' takes no prior weights, and its import takes longer than a fit."""

import numpy as np

_ITERATIONS, _ANCHOR_SPACING = 4, 0.01


def fit_lowess(
    x: np.ndarray, y: np.ndarray, *, span: float, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return points of the smooth curve, about a hundredth of the range apart, as R's lowess does by default."""
    order = np.argsort(x)
    x, y, prior = x[order], y[order], np.ones(len(x)) if weights is None else weights[order]
    x_range, cumulative = x[-1] - x[0], np.cumsum(prior)
    anchors = _select_interpolation_points(x, _ANCHOR_SPACING * x_range)
    # The last point of the window that starts at each point, and holds ``span`` of the total weight.
    size = max(2, int(span * len(x) + 1e-7)) * prior.mean()
    ends = cumulative.searchsorted(cumulative - prior + size * (1 - 1e-12))
    ends = ends[ends < len(x)]
    starts = np.searchsorted(x[: len(ends) - 1] + x[ends[1:]], 2 * anchors)
    windows = [
        _build_tricube_window(x, anchor, x[start], x[ends[start]])
        for anchor, start in zip(anchors, starts, strict=True)
    ]
    centred = x - x.mean()
    moments, robustness = (
        np.array([np.ones(len(x)), centred, centred * centred, y, centred * y]) * prior,
        np.ones(len(x)),
    )
    for _ in range(_ITERATIONS):
        weighted = moments * robustness
        total, *sums = np.array([weighted[:, window] @ kernel for window, kernel in windows]).T
        mean_x, mean_xx, mean_y, mean_xy = sums / np.where(total > 0, total, 1)
        variance = mean_xx - mean_x**2
        slope = (mean_xy - mean_x * mean_y) / np.where(variance > (1e-3 * x_range) ** 2, variance, np.inf)
        curve = np.where(total > 0, mean_y + slope * (anchors - x.mean() - mean_x), np.interp(anchors, x, y))
        residuals = np.abs(y - np.interp(x, anchors, curve))
        limit = 6 * (
            np.median(residuals)
            if weights is None
            else np.quantile(residuals, 0.5, weights=prior, method="inverted_cdf")
        )
        if limit <= 1e-7 * residuals.mean():
            break
        bisquare = (1 - (residuals / limit) ** 2) ** 2 * (residuals <= 0.999 * limit)
        robustness = np.where(residuals <= 1e-3 * limit, 1, bisquare)
    return anchors, curve


def _select_interpolation_points(x: np.ndarray, spacing: float) -> np.ndarray:
    """From the first value, take the furthest within ``spacing`` of the last one taken, or else the next."""
    anchors = [x[0]]
    while anchors[-1] < x[-1]:
        following, beyond = x.searchsorted([anchors[-1], anchors[-1] + spacing], side="right")
        anchors.append(x[max(following, beyond - 1)])
    return np.array(anchors)


def _build_tricube_window(x: np.ndarray, anchor: float, first: float, last: float) -> tuple[slice, np.ndarray]:
    """Return the points nearest to ``anchor``, and their tricube weights."""
    radius = max(anchor - first, last - anchor)
    window = slice(x.searchsorted(anchor - 0.999 * radius), x.searchsorted(anchor + 0.999 * radius, side="right"))
    distance = np.abs(x[window] - anchor) / (radius or 1)
    root = 1 - distance * distance * distance
    return window, root * root * root
