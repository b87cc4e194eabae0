#!/usr/bin/env python3
"""`make bench-scale`: each host command on a large run, and on one ten times as large.

A command whose time is in proportion to its input has a ratio of about 10.
"""
import json
import os
import subprocess
import sys
import tempfile
import time

CORETAP = os.environ["CORETAP"]
USUAL = {"tests": 1000, "threads": 200, "images": 100, "functions": 10000}
PER_TEST = 30
COMMANDS = (
    [f"report A --format {name} --top 0" for name in
     ("table", "json", "html", "folded", "pprof", "callgrind", "bolt")]
    + ["report A --view all --top 0", "report A --view lines", "report A --sysroot .",
       "report A --mark test-7", "report A --tid 7", "top A", "top - <A", "record A -o copy"]
    + [f"diff A B --exact --fail-over 1000 --format {name}" for name in
       ("table", "json", "junit", "markdown", "html")])


def window(number, size, cost):
    """Each test runs a few functions of its own, in one thread."""
    ids = [(number * PER_TEST + n) % size["functions"] for n in range(PER_TEST)]
    tid, total = number % size["threads"] + 1, cost * PER_TEST
    details = [
        {"images": [[n, 0, f"/lib/lib{i % size['images']}.so", ""] for n, i in enumerate(ids)]},
        {"functions": [[n + 2, n, cost, hex(64 * i), hex(64 * i + 64), f"f{i}" if i % 9 else ""]
                       for n, i in enumerate(ids)]},
        {"blocks": [[n + 2, 0, 4, 1, 4, 2, 1, cost, 1] for n in range(PER_TEST)]},
        {"edges": [[n + 2, 0, n + 2, 0, 2, 1] for n in range(PER_TEST)]},
        {"paths": [[n + 2, 1, cost, 0, 4] for n in range(PER_TEST)]},
        {"calls": [[1, 0, cost, 1, 0, *range(n // 5 * 5 + 2, n + 3)] for n in range(PER_TEST)],
         "call_extras": [[tid]] * PER_TEST},
        {"owners": [[1, 0, total, "suite", tid, f"worker-{tid}", 0]]}]
    return [{"type": "detail", "window": number, **detail} for detail in details] + [
        {"type": "window", "number": number, "mark": f"test-{number}", "instructions": total,
         "detail_lines": len(details)}]


def write(name, size, cost):
    messages = [{"type": "hello", "protocol": 1, "session": name}]
    for number in range(1, size["tests"] + 1):
        messages += window(number, size, cost + number % 3)
    with open(name, "w") as file:
        for message in messages + [{"type": "end"}]:
            print(json.dumps(message, separators=(",", ":")), file=file)


def measure(factor):
    size = {name: count * factor for name, count in USUAL.items()}
    write("A", size, 100)
    write("B", size, 110)
    for command in COMMANDS:
        began = time.monotonic()
        done = subprocess.run(f"'{CORETAP}' {command}", shell=True, text=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        if done.returncode:
            sys.exit(f"{command}: {done.stderr}")
        yield time.monotonic() - began, "folded into" in done.stderr or "was full" in done.stderr


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    print("1x is", ", ".join(f"{count} {name}" for name, count in USUAL.items()))
    print("    1x     10x  Ratio")
    for command, (small, _), (large, has_folded) in zip(COMMANDS, list(measure(1)), measure(10)):
        print(f"{small:5.2f}s {large:6.2f}s {large / small:6.1f}  {command}",
              "(a table was full)" if has_folded else "", flush=True)
