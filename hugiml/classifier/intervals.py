"""Confidence intervals for weights, which allow for their terms having been selected."""

from math import sqrt

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_ndtr, ndtri, ndtri_exp

from hugiml.classifier.losses import Loss
from hugiml.classifier.model import Evidence
from hugiml.classifier.newton import Solution, correlate, gram


def weight_evidence(
    design: np.ndarray, loss: Loss, solution: Solution, ridges: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each weight without its own ridge, its standard error, and the shrunk weights' covariance.

    The covariance is a sandwich, with the ridges as a prior, so it covers their bias on average.
    """
    inverse = np.linalg.inv(gram(design, solution.curvature) + np.diag(ridges + 1e-9))
    variance = loss.residual_variance(solution.residual, solution.curvature)
    covariance = inverse @ (gram(design, variance) + np.diag(ridges)) @ inverse
    own = inverse.diagonal()
    kept = np.maximum(1 - ridges * own, 1e-6)  # the share of the weight that its ridge leaves
    errors = np.sqrt(np.maximum(covariance.diagonal() - ridges * own**2, 1e-6 * own)) / kept
    # Weights that were fitted to a teacher are one Newton step from those that fit the target.
    coef = solution.coef + inverse @ (correlate(design, solution.residual) - ridges * solution.coef)
    return coef / kept, errors, covariance


def interval(evidence: Evidence, level: float) -> tuple[float, float]:
    """The weights under which the estimate is no surprise, given that it cleared its hurdle.

    This is the interval of a truncated normal, cut off where it leaves one that holds for all
    the terms that the hurdle allows for (the hybrid of Andrews, Kitagawa and McCloskey).
    """
    estimate, error, hurdle = evidence
    z, tail = abs(estimate) / error, (1 - level) / 2
    low, high = z + ndtri(tail), z - ndtri(tail)
    if hurdle > 0:
        threshold = min(sqrt(2 * hurdle), z)

        def surprise(mean: float) -> float:
            cleared = np.logaddexp(log_ndtr(mean - threshold), log_ndtr(-mean - threshold))
            return log_ndtr(mean - z) - cleared - np.log(tail)

        furthest = z + ndtri_exp(np.log(tail) - hurdle)
        if surprise(furthest) >= 0:
            low = furthest
        elif surprise(low) > 0:
            low = brentq(surprise, furthest, low)
    return (low * error, high * error) if estimate >= 0 else (-high * error, -low * error)
