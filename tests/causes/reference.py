"""The model of docs/causes.md by brute force: one hypothesis at a time, on single rows, with no running sums."""

from itertools import pairwise, product

import numpy as np
from scipy import stats
from scipy.special import logsumexp

from monitor.causes.engine.families import Readings

WANDER = [(0.4, 0.0, 1.0)] + [
    (0.2 * prior, size, length)
    for length in (1 / 16, 1 / 2, 4)
    for size, prior in ((0.25, 0.5), (0.5, 0.35), (1, 0.15))
]


def level_covariances(edges, stretch, unit):
    """Each kind of wander's prior, and its covariance of the blocks' levels, averaged over many points."""
    points = np.array([start + (end - start) * (np.arange(100) + 0.5) / 100 for start, end in pairwise(edges)])
    distance = np.abs(points[:, None, :, None] - points[None, :, None, :])
    return [
        (prior, 2 + (size * unit) ** 2 * np.exp(-distance / (length * stretch)).mean(axis=(2, 3)))
        for prior, size, length in WANDER
    ]


def log_density_of_scores(scores, block, covariances, mean=0.0, spread=1.0):
    noise = np.diag(np.ones(len(scores)) * spread**2)
    terms = []
    for prior, levels in covariances:
        covariance, left = noise + levels[np.ix_(block, block)], scores - mean
        terms.append(np.log(prior) - (left @ np.linalg.solve(covariance, left) + np.linalg.slogdet(covariance)[1]) / 2)
    return np.logaddexp.reduce(terms)


def log_probability_of_counts(amount, outcome, usual, block, covariances, ratio, binomial):
    """By importance sampling of the blocks' levels, with the same draws for every hypothesis."""
    random, terms = np.random.default_rng(0), []
    for prior, levels in covariances:
        narrow = levels - 2 + 0.5**2  # the data pin down the common level, so draw it from nearer by
        common = random.normal(0, 0.5, (6000, 1))
        drawn = common + random.multivariate_normal(np.zeros(len(levels)), narrow - 0.25, 6000, method="eigh")
        weight = stats.norm.logpdf(common[:, 0], 0, 2**0.5) - stats.norm.logpdf(common[:, 0], 0, 0.5)
        times = np.exp(drawn)[:, block] * ratio
        if binomial:
            each = stats.binom.logpmf(outcome, amount, 1 - (1 - usual) ** times)
        else:
            each = stats.poisson.logpmf(outcome, amount * usual * times)
        terms.append(np.log(prior) + logsumexp(each.sum(axis=1) + weight))
    return logsumexp(terms)


def evidence_for_readings(scores, factors, suspect, alarm):
    """The evidence in dB for each rival, where the history is so short that every row is a block."""
    count, family = len(scores), Readings()
    row = np.arange(count)
    covariances = level_covariances(np.arange(count + 1), alarm - suspect, 0.8)
    onsets = 0.98 * np.array([0.5] + [1] * (alarm - 1)) / (alarm - 0.5) + 0.02 * (row[:alarm] == 0)
    ends = dict.fromkeys(range(alarm, count), 0.3 / max(count - alarm, 1)) | {count: 0.7 if count > alarm else 1}
    usual_sizes = family.size_prior(np.ones(1))[0]

    def weight(having, onset_prior, size_prior):
        terms = []
        for onset, end, size in product(range(alarm), ends, range(len(size_prior))):
            changed = having & (row >= onset) & (row < end)
            mean, spread = changed * family.shifts[size], np.where(changed, family.spreads[size], 1)
            prior = onset_prior[onset] * ends[end] * size_prior[size]
            terms.append(np.log(prior) + log_density_of_scores(scores, row, covariances, mean, spread))
        return logsumexp(terms)

    machine = max(2 / (len(factors) + 2), 0.25)
    unchanged = np.log(0.02) + log_density_of_scores(scores, row, covariances)
    weights = {None: np.logaddexp(weight(row >= 0, machine * onsets, usual_sizes), unchanged)}
    for name, codes in factors.items():
        for code in set(codes.tolist()):
            having = codes == code
            onset_prior = onsets * (1 / len(set(codes)) + having[:alarm]) / 2 * (1 - machine) / len(factors)
            weights[name, code] = weight(having, onset_prior, usual_sizes)  # a value fills each block that it is in
    return {
        rival: 10 / np.log(10) * (own - logsumexp([other for name, other in weights.items() if name != rival]))
        for rival, own in weights.items()
    }
