"""A slow filter at 50 digits that shares no code with the kernel: a dense matrix, textbook densities, no rescaling.

It takes only the cells from the product's model.
"""

import mpmath as mp

from monitor.core.kinds import Kind

mp.mp.dps = 50


class Reference:
    def __init__(self, model):
        self.model, self.cells, self.healthy = model, model.cells, len(model.hypotheses[0].cells)
        self.incident, self.against, self.holds = False, 0, 0
        self.weights = mp.matrix([mp.mpf(prior) for prior in model.priors])
        self.weights /= sum(self.weights)
        self.log_z = mp.mpf(0)
        self.readings = []
        size, stay = len(self.cells), 1 - mp.fsum(model.entries)
        step = mp.matrix([[entry] * size for entry in model.entries])
        for i, cell in enumerate(self.cells):
            step[i, i] += stay * (1 - mp.mpf(cell.climb))
            if cell.climb:
                step[i + model.lanes, i] += stay * cell.climb
        self.squares = [step]

    def see(self, amount, outcome):
        steps = max(1, round(amount / self.model.step))
        while len(self.squares) < steps.bit_length():
            self.squares.append(self.squares[-1] * self.squares[-1])
        before = self.weights
        for bit, square in enumerate(self.squares):
            if steps >> bit & 1:
                self.weights = square * self.weights
        if self.model.budget and self.against > mp.mpf(1) / 3 and not self.incident:
            self._hold(before)
        chances = self._of_reading(outcome) if self.model.kind == Kind.VALUE else self._of_count(amount, outcome, steps)
        self.weights = mp.matrix([weight * chance for weight, chance in zip(self.weights, chances, strict=True)])
        total = sum(self.weights)
        self.log_z += mp.log(total)
        self.weights /= total
        self._note_incident()

    def _hold(self, before):
        """Only the faults have moved, and among themselves."""
        good, faults = list(before)[: self.healthy], list(self.weights)[self.healthy :]
        self.weights = mp.matrix(good + [weight * (1 - mp.fsum(good)) / mp.fsum(faults) for weight in faults])
        self.holds += 1

    def _note_incident(self):
        """At the default alarm level. Where readings can be wild, an alarm needs odds that were already past even."""
        before, weights = self.against, list(self.weights)
        self.against = mp.fsum(weights[self.healthy :]) / mp.fsum(weights[: self.healthy])
        may_open = before > 1 or not (self.model.kind == Kind.VALUE and self.model.wild)
        self.incident = self.against > 0.1 if self.incident else self.against >= 10 and may_open

    def evidence_db(self):
        weights, sums = list(self.weights), []
        for hypothesis in self.model.hypotheses:
            sums.append(mp.fsum(weights.pop(0) for _ in hypothesis.cells))
        return [float(10 * mp.log10(own / mp.fsum(sums[:i] + sums[i + 1 :]))) for i, own in enumerate(sums)]

    def _of_count(self, n, k, steps):
        model, n = self.model, mp.mpf(n)
        wild = model.wild * (1 - mp.fsum(model.entries)) ** steps
        wild *= wild >= 1e-12
        rates = [(mp.mpf(cell.level.mean), mp.mpf(model.scatter_at(cell.level))) for cell in self.cells]
        if model.kind == Kind.DEFECTS:
            anything = negative_binomial(k, 100 * model.usual * n, 1)
            chances = [
                negative_binomial(k, r * n, 1 / scatter) if scatter else poisson(k, r * n) for r, scatter in rates
            ]
            constant = n**k / mp.factorial(k)
        else:
            anything, wild, constant = 1 / (n + 1), wild * (n > 1), mp.binomial(n, k)
            chances = [
                beta_binomial(k, n, r, scatter) if scatter else constant * r**k * (1 - r) ** (n - k)
                for r, scatter in rates
            ]
        return [((1 - wild) * chance + wild * anything) / constant for chance in chances]

    def _of_reading(self, value):
        """For readings that are independent and never repeat, and a coarse gauge only without `blind`."""
        model, x = self.model, mp.mpf(value)
        *normal, broken = self.cells[: len(self.cells) - model.stuck]
        width = broken.level.spread * model.sigma
        anything = width / mp.pi / (width**2 + (x - model.target) ** 2)
        chances = [mp.npdf(x, model.target + model.sigma * c.level.mean, model.sigma * c.level.spread) for c in normal]
        if half := model.resolution * model.sigma / 2:
            # Mirrored into the lower tail, where nothing cancels.
            far = [(-abs(x - model.target - model.sigma * c.level.mean), model.sigma * c.level.spread) for c in normal]
            chances = [(mp.ncdf(off + half, 0, sd) - mp.ncdf(off - half, 0, sd)) / (2 * half) for off, sd in far]
        chances = [(1 - mp.mpf(model.wild)) * chance + model.wild * anything for chance in chances] + [anything]
        if model.stuck:
            others = list(self.weights)[:-1]
            pairs = len(self.readings) - 1
            fresh = mp.mpf("0.001") / (1 - max(mp.mpf(1) / (pairs + 4), mp.mpf("0.1"))) if self.readings else 1
            chances.append(fresh * mp.fdot(others, chances) / mp.fsum(others))
        self.readings.append(value)
        return chances


def poisson(k, mean):
    return mp.exp(-mean) * mean**k / mp.factorial(k)


def negative_binomial(k, mean, shape):
    p = shape / (shape + mp.mpf(mean))
    return mp.binomial(k + shape - 1, k) * p**shape * (1 - p) ** k


def beta_binomial(k, n, mean, correlation):
    a, b = mean * (1 - correlation) / correlation, (1 - mean) * (1 - correlation) / correlation
    return mp.binomial(n, k) * mp.beta(k + a, n - k + b) / mp.beta(a, b)
