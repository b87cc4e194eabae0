#!/usr/bin/env python3
"""Measures coretap beside OpenCSD, in one run. docs/performance.md explains the figures.

    bench.py BUILD 'PART...' FOLDER...

Each FOLDER holds NAME.data and sysroot/. The parts are speed, cost, interleaving and
memory; others are ignored.
"""
import json
import os
import resource
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD, PARTS = Path(sys.argv[1]).resolve(), sys.argv[2].split()
FOLDERS = [Path(folder).resolve() for folder in sys.argv[3:]]
CORETAP = BUILD / "coretap"
LONG_ENOUGH = 5 << 19
ROUNDS, SECONDS_A_TURN, SECONDS_IN_ALL = 3, 0.3, 5
VIEWS = ("", ()), (" with paths", ("--view", "calls"))
AUX, FINISHED_ROUND, AUXTRACE = 11, 68, 71


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)


def timed(command):
    """The CPU and wall-clock seconds of the whole process."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    run(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return cpu, time.monotonic() - start


def fastest(commands):
    """Runs them in turns and keeps each one's best times, as other load only ever slows a run."""
    times = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            start = time.monotonic()
            while (time.monotonic() - start < SECONDS_A_TURN
                   and sum(cpu for cpu, _ in times[name]) < SECONDS_IN_ALL):
                times[name].append(timed(command))
    return {name: tuple(map(min, zip(*runs))) for name, runs in times.items()}


def peak_mib(*command):
    return int(run("/usr/bin/time", "-f", "%M", *command).stderr.split()[-1]) / 1024


def decode(command, capture, *options, program=(CORETAP,)):
    return (*program, command, capture.path, "--sysroot", capture.sysroot, *options)


def report(capture, *options, **how):
    return decode("report", capture, "--format", "json", *options, **how)


def plain(capture, *options, **how):
    """All that a live run does, and a recording."""
    return decode("replay", capture, "-o", "run.ctap", *options, **how)


def agent(capture, *options, **how):
    """The same in the compact form, which hosts ask for and the docs' recipes use."""
    return plain(capture, "--compact", *options, **how)


def repeated(capture, laps):
    """A copy that has its trace again and again, each time a little later."""
    data = capture.path.read_bytes()
    attrs, _, first, size = struct.unpack_from("<4Q", data, 24)
    is_timed = struct.unpack_from("<Q", data, attrs + 24)[0] & 4
    at, lap = first, []
    while at < first + size:
        kind, _, length, payload = struct.unpack_from("<IHHQ", data, at)
        length += payload if kind == AUXTRACE else 0
        if kind in (AUX, AUXTRACE, FINISHED_ROUND):
            lap.append((kind, bytearray(data[at:at + length])))
        at += length
    path = Path(f"{capture.path.stem}-{laps}.data")
    with open(path, "wb") as out:
        out.write(data[:72] + bytes(32) + data[104:first + size])
        for _ in range(laps - 1):
            for kind, record in lap:
                if kind == AUX and is_timed:
                    later = struct.unpack_from("<Q", record, 40)[0] + 10**7
                    struct.pack_into("<Q", record, 40, later)
                out.write(record)
        size = out.tell() - first
        out.seek(48)
        out.write(struct.pack("<Q", size))
    return Capture(path, capture.sysroot)


def row(name, *cells):
    print(f"{name:<40}" + "".join(f"{cell:>9}" for cell in cells), flush=True)


class Capture:
    def __init__(self, path, sysroot):
        self.path, self.sysroot = path, sysroot
        profile = json.loads(run(*report(self)).stdout)
        self.bytes, self.instructions = profile["trace_bytes"], profile["instructions"]
        self.is_one_program = len(profile["cpus"]) == len(profile["processes"]) == 1


def baseline(capture):
    """OpenCSD with a callback that only counts, for one program; else coretap's slow engine."""
    if not capture.is_one_program:
        return report(capture, "--engine", "opencsd")
    command = BUILD / "tests/bench/baseline", capture.path, capture.sysroot
    assert int(run(*command).stdout) == capture.instructions
    return command


def recording_share(capture, form):
    run(*form(capture))
    return f"{os.path.getsize('run.ctap') / capture.bytes:.1%}"


def speed(captures):
    best = [fastest({"agent": agent(c),
                     "agent, plain lines": plain(c),
                     "agent, no recording": decode("replay", c),
                     "report, counts only": report(c),
                     "OpenCSD": baseline(c),
                     "agent, 2 jobs": agent(c, "--jobs", "2"),
                     "agent, plain lines, 2 jobs": plain(c, "--jobs", "2")}) for c in captures]
    for name in list(best[0])[:4]:
        row(f"{name}: times OpenCSD", *(f"{b['OpenCSD'][0] / b[name][0]:.0f}" for b in best))
    for name in "agent", "OpenCSD":
        row(f"{name}: MB/s", *(f"{c.bytes / b[name][0] / 1e6:.1f}" for c, b in zip(captures, best)))
    for name in "agent", "agent, plain lines":
        row(f"{name}: gain of --jobs 2",
            *(f"{b[name][1] / b[name + ', 2 jobs'][1]:.2f}" for b in best))
    row("agent: peak RSS, MiB", *(f"{peak_mib(*agent(c)):.1f}" for c in captures))
    row("trace, MB", *(f"{c.bytes / 1e6:.1f}" for c in captures))
    row("recording / trace", *(recording_share(c, agent) for c in captures))
    row("  as plain lines", *(recording_share(c, plain) for c in captures))
    row("summary stream / trace",
        *(f"{len(run(*decode('replay', c, '--stdout')).stdout) / c.bytes:.2%}" for c in captures))


def cost(captures):
    """Instructions that the arm64 build runs for each that it decodes, counted under QEMU."""
    arm_root = Path(os.environ.get("RIG_CACHE", BUILD / "rig")) / "sysroot"
    program = ("qemu-aarch64", "-plugin", BUILD / "tests/bench/count_plugin.so", "-L", arm_root,
               BUILD / "arm64/coretap")
    for name, command in ("agent", agent), ("report", report):
        counts = [int(run(*command(c, program=program)).stderr.split()[-1]) for c in captures]
        row(f"{name}: arm64 instructions / traced",
            *(f"{n / c.instructions:.1f}" for n, c in zip(counts, captures)))


def generated(workload):
    run(BUILD / "tests/bench/heavy_capture", workload)
    return Capture(Path("perf.data").rename(f"{workload}.data"), Path("sysroot"))


def interleaving():
    """The same execution, traced on one CPU and on three, so that only the interleaving differs."""
    print()
    captures = [repeated(generated(workload), 30) for workload in ("in-a-row", "interleaved")]
    for name, options in VIEWS:
        best = fastest({c: report(c, *options) for c in captures})
        alone, mixed = (best[c][0] / c.bytes * 1e9 for c in captures)
        print(f"one CPU{name}: {alone:.2f} ns a byte; three, interleaved: {mixed:.2f}, "
              f"which is {mixed / alone:.2f} times")
    shutil.rmtree("sysroot")


def memory():
    """The agent's peak RSS at its default budget, under workloads that fill its tables."""
    print()
    for workload in "processes", "binary":
        peak = peak_mib(*agent(generated(workload)))
        profile = json.loads(run(CORETAP, "report", "run.ctap", "--format", "json").stdout)
        assert profile["instructions"] == json.load(open("truth.json"))["instructions"]
        loss = ", ".join(f"{name} {n}" for name, n in profile["loss"].items() if n)
        print(f"{workload}: exact total, peak RSS {peak:.1f} MiB; {loss}")
        shutil.rmtree("sysroot")


def main():
    captures = [Capture(path, folder / "sysroot")
                for folder in FOLDERS for path in sorted(folder.glob("*.data"))]
    if all(c.bytes < LONG_ENOUGH for c in captures):
        captures = [repeated(c, 4 * LONG_ENOUGH // c.bytes) for c in captures]
    captures = [c for c in captures if c.bytes >= LONG_ENOUGH]
    row("", *(c.path.stem for c in captures))
    for part in speed, cost:
        if part.__name__ in PARTS:
            part(captures)
    for part in interleaving, memory:
        if part.__name__ in PARTS:
            part()


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    main()
