"""The users file: a line `name:role:hash` for each person, where the hash is scrypt's of the password."""

import hashlib
import hmac
import os
import re
import secrets
import tempfile
from pathlib import Path
from typing import NamedTuple

SHORTEST_PASSWORD = 8
SCRYPT_N, SCRYPT_R, SCRYPT_P = 2**14, 8, 5  # 16 MB for each check; other costs would need another prefix in the file
_NAME = re.compile(r"[^:#\s][^:]{0,99}")
_LINE = re.compile(rf"({_NAME.pattern}):(viewer|operator):(scrypt\$[0-9a-f]{{32}}\$[0-9a-f]{{64}})")


class UsersError(Exception):
    """The message is for the user."""


class User(NamedTuple):
    name: str
    role: str  # "viewer", or "operator", who may also act
    hashed: str


def hash_password(password: str, salt: bytes | None = None) -> str:
    salt = salt or secrets.token_bytes(16)
    key = hashlib.scrypt(password.encode(), salt=salt, n=SCRYPT_N, r=SCRYPT_R, p=SCRYPT_P, dklen=32)
    return f"scrypt${salt.hex()}${key.hex()}"


def has_password(user: User | None, password: str) -> bool:
    """It takes as long for no user, so that the time of a refusal does not tell which names exist."""
    salt = bytes.fromhex(user.hashed.split("$")[1]) if user else None
    return hmac.compare_digest(hash_password(password, salt), user.hashed if user else "")


def read_users(path: Path) -> dict[str, User]:
    users = {}
    for number, line in enumerate(_lines(path), 1):
        if not line.strip() or line.startswith("#"):
            continue
        if not (found := _LINE.fullmatch(line.strip())):
            raise UsersError(f"{path}, line {number}: not name:role:hash; `monitor user` writes such lines")
        users[found[1]] = User(*found.groups())
    return users


def write_user(path: Path, name: str, role: str, password: str) -> None:
    """Add a user, or replace the one of that name. A new file can be read by its owner alone."""
    if not (_NAME.fullmatch(name) and name.isprintable()):
        raise UsersError("a name has 1 to 100 printable characters, no colon, and no # or space at its start")
    if len(password) < SHORTEST_PASSWORD:
        raise UsersError(f"the password is too short: give at least {SHORTEST_PASSWORD} characters")
    others = [line for line in _lines(path) if not line.strip().startswith(f"{name}:")] if path.exists() else []
    try:
        _replace(path, "\n".join([*others, f"{name}:{role}:{hash_password(password)}", ""]))
    except OSError as error:
        raise UsersError(f"cannot write the users file {path}: {error.strerror}") from error


def _replace(path: Path, text: str) -> None:
    """A running console never sees half a file, and can still read it after root has added a user."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        new = Path(folder, path.name)
        new.write_text(text, encoding="utf-8")
        new.chmod(0o600)
        if path.exists():
            old = path.stat()
            new.chmod(old.st_mode)
            if (old.st_uid, old.st_gid) != (new.stat().st_uid, new.stat().st_gid):
                os.chown(new, old.st_uid, old.st_gid)
        new.replace(path)


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise UsersError(f"cannot read the users file {path}: {error}") from error
