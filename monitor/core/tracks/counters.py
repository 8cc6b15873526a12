"""From running totals to what was made since their last reading.

A counter may wrap, go negative, restart or glitch, one may be read before the other, and a reading may come twice or
late. One rule covers these. A reading that rises as usual is counted at once. Any other is set aside, and the next
reading shows what it was: if that goes on from the old base, the odd one was noise and nothing is lost; if it goes on
from the odd one, that is the new base. A difference that cannot be known is skipped, never guessed.
"""

from typing import NamedTuple

import msgspec

from monitor.core.events import NO_TIME

LATE_BY_AT_MOST = 86_400 * 10**6  # a reading that is older still means that the clock was wrong before
USUAL = 2  # strides: a larger rise waits for the next reading, unless the time that has passed explains it
POSSIBLE = 100  # strides: a larger rise is not believed, with the same exception
STRIDE_MEMORY = 0.95  # what is left of the stride after each smaller rise
MANY_DEFECTS = 5  # after so many in one interval, none at all may mean that the scrap counter was read early


class Reading(NamedTuple):
    inspected: float
    defective: float
    time: int


ZERO = Reading(0, 0, NO_TIME)


class Rise(NamedTuple):
    parts: float
    defective: float
    first: float  # of the counter that is sent beside the defective parts: good or inspected ones
    elapsed: int  # microseconds; 0 if that is not known

    @property
    def forwards(self) -> bool:
        return self.first >= 0 and self.defective >= 0


class Made(NamedTuple):
    inspected: float = 0.0
    defective: float = 0.0
    skipped: tuple[Reading, Reading] | None = None  # nothing was counted between these two


class Counter(msgspec.Struct, omit_defaults=True):
    """The running totals of one source. Stored by field name: a change needs a migration in `monitor.core.stored`."""

    base: Reading  # everything up to this reading has been counted or skipped
    of_good: bool = False  # the source counts good and defective parts, and not inspected and defective ones
    stride: float = 0.0  # the largest recent rise in parts; 0 until there has been one
    pace: float = 0.0  # parts a microsecond, in the last rise that had times
    last_defective: float = 0.0  # in the last rise
    ahead: float = 0.0  # defective parts that were reported before the parts themselves
    odd: Reading | None = None  # the reading that was set aside
    odd_rise: float = 0.0  # its parts beyond the reading before it
    waited: int = 0  # readings that were set aside since `base`
    before_restart: Reading | None = None  # the base to go back to, should a restart turn out to be a glitch

    def read(self, now: Reading) -> Made | None:
        """What was made since the last reading. None for a reading that has come before."""
        if self.before_restart and self._is_usual(self._rise(self.before_restart, now)):
            self.base = self.before_restart
        rise = self._rise(self.base, now)
        if self._is_usual(rise):
            return self._count(now, rise)
        if now.time != NO_TIME and 0 < self.base.time - now.time < LATE_BY_AT_MOST:
            return None
        if self._has_restarted(now, rise):
            return self._restart(now)
        if self._is_old(rise):
            return None
        if self.odd and self._goes_on_from(self.odd, now):
            possible = self._is_possible(self._rise(self.base, self.odd))
            return self._count(now, rise) if possible else self._skip_to(self.odd, now)
        return self._set_aside(now)

    def _rise(self, start: Reading, end: Reading) -> Rise:
        parts, defective = end.inspected - start.inspected, end.defective - start.defective
        elapsed = 0 if NO_TIME in (start.time, end.time) else max(end.time - start.time, 0)
        return Rise(parts, defective, parts - defective if self.of_good else parts, elapsed)

    @property
    def _usual(self) -> float:
        """The most parts that a usual reading brings, after those that were set aside."""
        return (USUAL + self.waited) * self.stride + USUAL

    def _is_usual(self, rise: Rise) -> bool:
        if not rise.forwards or rise.defective > rise.parts:
            return False
        if not self.stride:
            return True
        expected = self.pace * rise.elapsed
        # A glitch seldom lifts both counters to different, possible values, and waiting could hide many failures.
        both_jumped = rise.first > self._usual and self.stride < rise.defective < rise.first and self._is_possible(rise)
        in_range = rise.parts <= self._usual or expected / USUAL <= rise.parts <= expected * USUAL or both_jumped
        return in_range and (self.odd is not None or not self._one_stands_still(rise))

    def _one_stands_still(self, rise: Rise) -> bool:
        """True if one counter seems not to have been read yet. Counted now, the other would give a false rate."""
        if not rise.first:
            return 0 < rise.parts < self.stride / 2
        return not rise.defective and self.last_defective >= MANY_DEFECTS

    def _has_restarted(self, now: Reading, rise: Rise) -> bool:
        """Both counters are back near zero. One that falls alone has wrapped, and the two no longer go together."""
        near_zero = 0 <= now.defective <= now.inspected and 0 < now.inspected <= USUAL * self.stride
        return near_zero and rise.first < 0 and (rise.defective < 0 or not now.defective) and self.odd is None

    def _is_old(self, rise: Rise) -> bool:
        """The totals were here a short while ago. Taking such readings for a new base would count parts twice."""
        fell = rise.first <= 0 and rise.defective <= 0
        return fell and 0 < -rise.parts <= min(abs(self.base.inspected) / 2, POSSIBLE * self.stride)

    def _goes_on_from(self, odd: Reading, now: Reading) -> bool:
        rise = self._rise(odd, now)
        most = max(self._usual, USUAL * self.odd_rise, USUAL * self.pace * rise.elapsed)
        return rise.forwards and any(rise[:2]) and (max(rise[:2]) <= most or not self.stride)

    def _is_possible(self, rise: Rise) -> bool:
        """Could the counters really have risen so far from the base?"""
        was_negative = not self._rise(ZERO, self.base).forwards  # so a restart looks like a rise
        most = self._usual if was_negative else max(POSSIBLE * self.stride, USUAL * self.pace * rise.elapsed)
        return rise.forwards and rise.defective <= rise.parts + self._usual and (rise.parts <= most or not self.stride)

    def _count(self, now: Reading, rise: Rise) -> Made:
        if rise.parts:
            self.stride = max(rise.parts / (1 + self.waited), STRIDE_MEMORY * self.stride)
            self.pace = rise.parts / rise.elapsed if rise.elapsed else self.pace
            self.last_defective, self.before_restart = rise.defective, None
        defective = min(rise.defective + self.ahead, rise.parts)
        self.ahead = min(self.ahead + rise.defective - defective, self._usual)
        self.base, self.odd, self.odd_rise, self.waited = now, None, 0.0, 0
        return Made(rise.parts, defective)

    def _restart(self, now: Reading) -> Made:
        old = self.base
        made = self._count(now, self._rise(ZERO, now))
        self.before_restart = Reading(old.inspected + now.inspected, old.defective + now.defective, old.time)
        return made

    def _skip_to(self, odd: Reading, now: Reading) -> Made:
        skipped, self.waited = (self.base, odd), 0
        return self._count(now, self._rise(odd, now))._replace(skipped=skipped)

    def _set_aside(self, now: Reading) -> Made:
        """A second odd reading in a row is reported, so that counters that never settle do not pass in silence."""
        before = self.odd
        self.odd_rise = max(0.0, now.inspected - (before or self.base).inspected)
        self.odd, self.waited = now, min(self.waited + 1, POSSIBLE)
        return Made(skipped=(before, now) if before and before[:2] != now[:2] else None)
