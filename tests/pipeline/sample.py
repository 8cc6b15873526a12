"""A log and a snapshot that each release stored, and that every later release must still read.

Never make them again. The log has the profiles; `m2` with the id "a" and 70 passes of `m1`; a packet that repeats 51
of those and adds 30 failures of `m1`, the id "a" again and one more pass of `m2`; and in format 1 a
retirement. The snapshot follows the second record.
"""

from pathlib import Path

import msgspec


class Sample(msgspec.Struct):
    log: list[bytes]
    chunks: list[tuple[bytes, bytes]]


def load(version):
    return msgspec.msgpack.decode(Path(__file__).with_name(f"format-{version}.msgpack").read_bytes(), type=Sample)
