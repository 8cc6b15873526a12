"""Who has signed in. Sessions are kept in memory, so a restart of the console ends them."""

import asyncio
import logging
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from monitor.console.users import User, UsersError, has_password, read_users

IDLE_SECONDS = 12 * 3600
MOST_SESSIONS_A_USER = 100
MOST_WAITING = 8  # password checks; more are refused at once

log = logging.getLogger(__name__)


class Busy(Exception):
    """The message is for the user."""


class Sessions:
    """The users file is read again when it changes. A changed or deleted line ends that user's sessions."""

    def __init__(self, path: Path) -> None:
        self._path, self._users = path, read_users(path)
        self._stamp = self._read_stamp()
        self._open: dict[str, tuple[User, float]] = {}  # by token: the user, and when the session was last used
        self._checking, self._waiting = ThreadPoolExecutor(1, "password"), 0

    async def check(self, name: str, password: str) -> User | None:
        """Checks run one at a time, which bounds both their memory and the rate of guessing."""
        if self._waiting >= MOST_WAITING:
            raise Busy("too many passwords are waiting to be checked: try again")
        self._waiting += 1
        try:
            user = self._current().get(name)
            is_right = await asyncio.wrap_future(self._checking.submit(has_password, user, password))
            return user if is_right else None
        finally:
            self._waiting -= 1

    def open(self, user: User) -> str:
        """Returns the new session's token. It ends the user's least recently used session if there are too many."""
        own = [token for token, (holder, _) in self._open.items() if holder.name == user.name]
        if len(own) >= MOST_SESSIONS_A_USER:
            self.close(min(own, key=lambda token: self._open[token][1]))
        token = secrets.token_urlsafe(32)
        self._open[token] = user, time.monotonic()
        return token

    def close(self, token: str) -> None:
        self._open.pop(token, None)

    def user_of(self, token: str) -> User | None:
        if token not in self._open:
            return None
        user, used = self._open.pop(token)
        if time.monotonic() - used > IDLE_SECONDS or self._current().get(user.name) != user:
            return None
        self._open[token] = user, time.monotonic()
        return user

    def _current(self) -> dict[str, User]:
        """A file that cannot be read admits nobody: the edit that broke it may have been meant to bar someone."""
        if (stamp := self._read_stamp()) != self._stamp:
            self._stamp = stamp
            try:
                self._users = read_users(self._path)
            except UsersError as error:
                log.error("nobody can sign in: %s", error)
                self._users = {}
        return self._users

    def _read_stamp(self) -> tuple[int, ...] | None:
        try:
            stat = self._path.stat()
        except OSError:
            return None
        return stat.st_ino, stat.st_ctime_ns, stat.st_size
