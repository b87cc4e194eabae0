"""Turns per-thread captures into the pieces of one pipe-mode perf.data: head, and NAME.piece.

usage: pipe_mode.py NAME.data...
"""
import struct
import sys
from pathlib import Path

HEADER_ATTR, AUXTRACE_INFO, AUXTRACE = 64, 70, 71


def records(data):
    at, size = struct.unpack_from("<2Q", data, 40)
    end = at + size
    while at < end:
        kind, _, size = struct.unpack_from("<IHH", data, at)
        if kind == AUXTRACE:
            size += struct.unpack_from("<Q", data, at + 8)[0]
        yield kind, data[at:at + size]
        at += size


def attributes(data):
    entry_size, start, size = struct.unpack_from("<3Q", data, 16)
    for end in range(start + entry_size, start + size + 1, entry_size):
        ids, ids_size = struct.unpack_from("<2Q", data, end - 16)
        body = data[end - entry_size:end - 16] + data[ids:ids + ids_size]
        yield struct.pack("<IHH", HEADER_ATTR, 0, 8 + len(body)) + body


for path in map(Path, sys.argv[1:]):
    capture = path.read_bytes()
    Path("head").write_bytes(b"".join([
        b"PERFILE2", struct.pack("<Q", 16), *attributes(capture),
        *(record for kind, record in records(capture) if kind == AUXTRACE_INFO)]))
    path.with_suffix(".piece").write_bytes(
        b"".join(record for kind, record in records(capture) if kind != AUXTRACE_INFO))
