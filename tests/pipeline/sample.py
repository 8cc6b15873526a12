"""A log and a snapshot that the first release stored, and that every later release must still read.

Never make them again. The log has the profiles; `m2` with the id "a" and 70 passes of `m1`; a packet that repeats 51
of those and adds 30 failures of `m1`, the id "a" again and one more pass of `m2`; and a retirement. The snapshot
follows the second record.
"""

from pathlib import Path

import msgspec

PATH = Path(__file__).with_name("format-1.msgpack")


class Sample(msgspec.Struct):
    log: list[bytes]
    chunks: list[tuple[bytes, bytes]]


def load():
    return msgspec.msgpack.decode(PATH.read_bytes(), type=Sample)
