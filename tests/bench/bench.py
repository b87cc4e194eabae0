#!/usr/bin/env python3
"""Measures coretap beside OpenCSD and perf, in one run. docs/performance.md explains the figures.

    bench.py BUILD FOLDER [PART...]

FOLDER holds NAME.data and sysroot/. The parts are speed, cost, perf, scaling, interleaving and
memory.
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

BUILD, FOLDER = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
CORETAP, SYSROOT = BUILD / "coretap", FOLDER / "sysroot"
LONG_ENOUGH = 4 << 20
ROUNDS, SECONDS_A_TURN = 4, 0.3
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
            while time.monotonic() - start < SECONDS_A_TURN:
                times[name].append(timed(command))
    return {name: tuple(map(min, zip(*runs))) for name, runs in times.items()}


def peak_mib(*command):
    return int(run("/usr/bin/time", "-f", "%M", *command).stderr.split()[-1]) / 1024


def report(capture, *options, program=(CORETAP,)):
    return (*program, "report", capture, "--sysroot", SYSROOT, "--format", "json", *options)


def replay(capture, *options, program=(CORETAP,)):
    return (*program, "replay", capture, "--sysroot", SYSROOT, *options)


def repeated(capture, laps):
    """A copy that has its trace again and again, each time a little later."""
    data = capture.read_bytes()
    attrs, _, first, size = struct.unpack_from("<4Q", data, 24)
    is_timed = struct.unpack_from("<Q", data, attrs + 24)[0] & 4
    at, lap = first, []
    while at < first + size:
        kind, _, length, payload = struct.unpack_from("<IHHQ", data, at)
        length += payload if kind == AUXTRACE else 0
        if kind in (AUX, AUXTRACE, FINISHED_ROUND):
            lap.append((kind, bytearray(data[at:at + length])))
        at += length
    path = Path(f"{capture.stem}-{laps}.data")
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
    return path


def row(name, *cells):
    print(f"{name:<44}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


class Capture:
    def __init__(self, path):
        profile = json.loads(run(*report(path)).stdout)
        self.path, self.bytes = path, profile["trace_bytes"]
        self.instructions, self.cpus = profile["instructions"], len(profile["cpus"])
        self.processes = len(profile["processes"])


def speed(captures):
    best = []
    for c in captures:
        baseline = BUILD / "tests/bench/baseline", c.path, SYSROOT
        assert int(run(*baseline).stdout) == c.instructions
        best.append(fastest({"OpenCSD alone": baseline,
                             "report": report(c.path),
                             "report with paths": report(c.path, "--view", "calls"),
                             "replay (paths and windows)": replay(c.path),
                             "--engine opencsd": report(c.path, "--engine", "opencsd")}))
    for name in best[0]:
        row(f"{name}: MB/s", *(f"{c.bytes / b[name][0] / 1e6:.1f}" for c, b in zip(captures, best)))
        if name != "OpenCSD alone":
            row("  times OpenCSD's speed",
                *(f"{b['OpenCSD alone'][0] / b[name][0]:.2f}" for b in best))
    row("replay: peak RSS, MiB", *(f"{peak_mib(*replay(c.path, '-o', 'r')):.1f}" for c in captures))
    for name, option in ("summary", "--stdout"), ("recording", "--output=-"):
        row(f"{name} bytes per trace byte",
            *(f"{len(run(*replay(c.path, option)).stdout) / c.bytes:.4f}" for c in captures))


def cost(captures):
    """Instructions that coretap runs for each that it decodes, counted under QEMU."""
    counter = "-plugin", BUILD / "tests/bench/count_plugin.so"
    arm_root = Path(os.environ.get("RIG_CACHE", BUILD / "rig")) / "sysroot"
    for name, program in (
            (os.uname().machine, (f"qemu-{os.uname().machine}", *counter, CORETAP)),
            ("arm64", ("qemu-aarch64", *counter, "-L", arm_root, BUILD / "arm64/coretap"))):
        for kind, command in ("report", report), ("replay", replay):
            counts = [int(run(*command(c.path, program=program)).stderr.split()[-1])
                      for c in captures]
            row(f"{name} {kind}: per traced instruction",
                *(f"{n / c.instructions:.1f}" for n, c in zip(counts, captures)))


def perf_figures(capture):
    """perf's nearest job is every branch, which exact counts need. 6.1 cannot read TRBE's trace."""
    done = run("/usr/bin/time", "-f", "%U %S %M", "perf", "report", "-i", capture.path,
               "--symfs", SYSROOT, "--stdio", "--itrace=b")
    if "# Samples:" not in done.stdout:
        return "n/a", "n/a"
    user, system, kib = map(float, done.stderr.split()[-3:])
    return f"{capture.bytes / (user + system) / 1e6:.1f}", f"{kib / 1024:.0f}"


def perf(captures):
    speeds, peaks = zip(*map(perf_figures, captures))
    row("perf report --itrace=b: MB/s", *speeds)
    row("  peak RSS, MiB", *peaks)


def scaling(everything):
    """On long copies, so that learning the code counts for little."""
    print()
    for capture in everything:
        laps = max(1, (150 << 20) // capture.bytes)
        path = repeated(capture.path, laps)
        size = json.loads(run(*report(path)).stdout)["trace_bytes"]
        for name, options in VIEWS:
            best = fastest({jobs: report(path, *options, "--jobs", jobs) for jobs in (1, 2)})
            (cpu, alone), together = best[1], best[2][1]
            print(f"{capture.path.stem} x{laps} ({capture.cpus} CPUs){name}: "
                  f"{cpu / size * 1e9:.2f} ns a byte; --jobs 2: {alone / together:.2f} times")
        path.unlink()


def interleaving():
    """The same execution, traced on one CPU and on three, so that only the interleaving differs."""
    print()
    paths, sizes = {}, {}
    for workload in "in-a-row", "interleaved":
        run(BUILD / "tests/bench/heavy_capture", workload)
        paths[workload] = repeated(Path("perf.data"), 30).rename(workload)
        profile = run(*report(paths[workload], "--sysroot", "sysroot")).stdout
        sizes[workload] = json.loads(profile)["trace_bytes"]
    for name, options in VIEWS:
        best = fastest({workload: report(path, "--sysroot", "sysroot", *options)
                        for workload, path in paths.items()})
        alone, mixed = (best[workload][0] / sizes[workload] * 1e9 for workload in paths)
        print(f"one CPU{name}: {alone:.2f} ns a byte; three, interleaved: {mixed:.2f}, "
              f"which is {mixed / alone:.2f} times")
    shutil.rmtree("sysroot")


def memory():
    """The agent's peak RSS at its default budget, under workloads that fill its tables."""
    print()
    for workload in "processes", "binary":
        run(BUILD / "tests/bench/heavy_capture", workload)
        command = CORETAP, "replay", "perf.data", "--sysroot", "sysroot", "-o", "run.ctap"
        peak = peak_mib(*command)
        profile = json.loads(run(CORETAP, "report", "run.ctap", "--format", "json").stdout)
        assert profile["instructions"] == json.load(open("truth.json"))["instructions"]
        loss = ", ".join(f"{name} {n}" for name, n in profile["loss"].items() if n)
        print(f"{workload}: exact total, peak RSS {peak:.1f} MiB; {loss}")
        shutil.rmtree("sysroot")


def main():
    parts = sys.argv[3:] or ["speed", "cost", "perf", "scaling", "interleaving", "memory"]
    everything = [Capture(path) for path in sorted(FOLDER.glob("*.data"))]
    if all(c.bytes < LONG_ENOUGH for c in everything):
        everything = [Capture(repeated(c.path, 4 * LONG_ENOUGH // c.bytes)) for c in everything]
    everything = [c for c in everything if c.bytes >= LONG_ENOUGH]
    captures = [c for c in everything if c.processes == 1]
    row("", *(c.path.stem for c in captures))
    for part in speed, cost, perf:
        if part.__name__ in parts:
            part(captures)
    if "scaling" in parts:
        scaling(everything)
    for part in interleaving, memory:
        if part.__name__ in parts:
            part()


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    main()
