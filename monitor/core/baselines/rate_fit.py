"""From what a track has learnt of its counts to its rate, its good band and its limit."""

import math

import numpy as np

from monitor.core.baselines import ladder, octaves, wander, youth
from monitor.core.baselines.record import (
    AMOUNT,
    OUTCOME,
    PROVISIONAL,
    SETTLED,
    UNKNOWN,
    Record,
)
from monitor.core.compiled import compiled, inner
from monitor.core.models.rates import DEFECTS_TO_A_FALSE_ALARM

BLOCK_DEFECTS = 2.0  # a block ends once it usually holds this many
FEWEST_BLOCKS = 4  # in the amount that the rate rests on
FIRST_PARTS = 8  # the least amount of a block of parts
KNOWN_AT, SETTLED_AT = 10, 100  # defects
KNOWN_BLOCKS, SETTLED_BLOCKS = 5, 40  # for large counts, of which a few hold that many defects
LEVEL_DOUBT = 0.2  # standard errors of the rate that the good band allows for
UNSEEN_DEFECTS = 2.5  # it also allows for this many more defects, which matters while there are few
MORE_DOUBT = 0.45  # times both, for each unit of `youth.strictness`
EVENTS_TO_A_FALSE_ALARM = 1000  # by default and at least
BAD_TIMES = 3.0  # the odds of a defect, where no limit is stated
LEAST_BAD_TIMES = 1.5  # the same against the top of the good band, and a stated limit against the usual rate
WIDEST_BAND = math.log(3)  # for wander
HIGHEST_GOOD = 0.6  # of parts; a machine that fails more is never learnt as good
LOWEST_RATE, HIGHEST_RATE = 1e-11, 1e7
USUAL_SCATTER, SCATTER_BLOCKS = 0.3, 2.0  # the prior on the scatter of large counts, and its weight
DISPERSION_DOUBT, SCATTER_DOUBT = 2.5, 1.7  # standard errors, for single results and counts: less is mostly ignored
BURSTINESS = 2.0  # bursts of defects have a longer tail than their variance says
LARGE_COUNT = 20  # usual defects in one event
LEAST_SCATTER = 0.04  # of large counts


@compiled
def refit(baseline: Record, of_parts: bool, scratch: np.ndarray) -> None:
    """Work out the baseline afresh. It also serves before there are any data."""
    amount, defects = baseline.total[AMOUNT], baseline.total[OUTCOME] + 0.5
    highest = _highest_good(baseline, of_parts)
    rate = defects / (amount + of_parts) if amount else min(highest, 1.0) / 2
    baseline.rate = rate = min(max(rate, LOWEST_RATE), highest)
    # While defects are few, blocks are shorter, so that a clean run soon tightens the band. A whole series has no
    # need of that, and blocks with hardly a defect in them overstate its dispersion.
    longest = math.inf if baseline.is_whole and amount else amount / FEWEST_BLOCKS
    baseline.block_size = max(min(BLOCK_DEFECTS / rate, longest), FIRST_PARTS * of_parts)
    budget = baseline.budget
    if math.isnan(budget):
        budget = ladder.up(max(DEFECTS_TO_A_FALSE_ALARM / rate, EVENTS_TO_A_FALSE_ALARM * baseline.event_size), 2)

    noise = (1 - rate * of_parts) / rate  # the squared relative error of a rate that rests on one part or unit
    block = max(baseline.block_size, baseline.event_size, 1e-300)
    own = _block_dispersion(baseline, baseline.event_size / noise)
    band, _, long_run = wander.estimate(baseline, 1.0, own, 0.0, budget / block, math.nan, scratch)
    band = min(band * math.sqrt(own * noise / block), WIDEST_BAND)
    baseline.highest_usual = rate * math.exp(band)
    baseline.dispersion = own * (1 + long_run)
    squared_error = baseline.dispersion * rate * noise / defects
    doubt = LEVEL_DOUBT * math.sqrt(squared_error) + UNSEEN_DEFECTS * squared_error
    doubt = math.log1p(doubt * (1 + MORE_DOUBT * youth.strictness(budget * rate, youth.LENIENT_DEFECTS)))
    baseline.band = math.hypot(band, doubt)
    if not math.isnan(baseline.reach[1]):
        baseline.band = max(baseline.band, math.log(baseline.reach[1] / rate))

    dispersion, scatter, event_defects = baseline.dispersion, 0.0, baseline.event_size * rate
    if event_defects >= 0.5 and (baseline.event_size > 2 or not of_parts):  # a block is about one count
        dispersion, scatter = 1 + long_run, math.sqrt((own - 1) * noise / baseline.event_size)
        scatter = max(scatter, LEAST_SCATTER) if event_defects > LARGE_COUNT else scatter * (own > 1.1)
    _advance(baseline)
    _choose_rung(baseline, of_parts, dispersion, scatter, budget)


@inner
def _highest_good(baseline: Record, of_parts: bool) -> float:
    if math.isnan(baseline.bad):
        return HIGHEST_GOOD if of_parts else HIGHEST_RATE
    return baseline.bad / LEAST_BAD_TIMES


@inner
def _block_dispersion(baseline: Record, event_defects: float) -> float:
    """A block's variance over the binomial or Poisson one. Until that is known, large counts are taken to scatter."""
    freedom = octaves.freedom(baseline, 0)
    prior = USUAL_SCATTER**2 * event_defects * (SCATTER_BLOCKS / (SCATTER_BLOCKS + freedom)) ** 2
    baseline.sure_dispersion = 1.0
    if not freedom:
        return 1 + prior
    found, error = octaves.mean_term(baseline, 0), math.sqrt(2 / freedom)
    baseline.sure_dispersion = max(found if baseline.stage == SETTLED else found / (1 + 2 * error), 1.0)
    doubted = SCATTER_DOUBT if event_defects >= 0.5 else DISPERSION_DOUBT
    excess = max(found - 1, 0.0)
    return 1 + prior + excess * (1 + 2 / freedom) * ladder.belief(excess / error, doubted)


@inner
def _times_odds(rate: float, times: float, of_parts: bool) -> float:
    return rate * times / (1 + of_parts * rate * (times - 1))


@inner
def _choose_rung(baseline: Record, of_parts: bool, dispersion: float, scatter: float, budget: float) -> None:
    """The better a rate is known, the finer its ladder."""
    band, rate = baseline.band, baseline.rate
    steps = 2 if band > 1 else 4 if band > 0.25 else 16
    high = min(ladder.up(rate * math.exp(band), steps), 1.2 * _highest_good(baseline, of_parts))
    low = high / ladder.up(max(high / rate, 1.0), min(2 * steps, 16))
    limit = baseline.bad
    if math.isnan(limit):
        limit = max(_times_odds(low, BAD_TIMES, of_parts), _times_odds(high, LEAST_BAD_TIMES, of_parts))
    dispersion = ladder.nearest((1 + BURSTINESS * (dispersion - 1)) * baseline.caution, 4)
    scatter = ladder.up(scatter, 2) if scatter else 0.0
    ladder.step_to(baseline, (low, high, 1.0 * (baseline.stage != UNKNOWN), limit, dispersion, scatter, budget))


@inner
def _advance(baseline: Record) -> None:
    baseline.refit_at = ladder.GROWTH * baseline.seen
    defects, blocks = baseline.total[OUTCOME], baseline.learnt
    if defects >= SETTLED_AT and blocks >= SETTLED_BLOCKS:
        baseline.stage = SETTLED
    elif defects >= KNOWN_AT and blocks >= KNOWN_BLOCKS:
        baseline.stage = max(baseline.stage, PROVISIONAL)
