#!/usr/bin/env python3
"""Feeds an agent many gigabytes while clients come, go and stall, and checks what it ends with.

    soak.py GIGABYTES [CAPTURE SYSROOT]
"""
import os
import random
import sys
import tempfile
import threading
import time
from pathlib import Path

from harness import Agent, Capture, Client, wait_until

SETTLED_SECONDS = 60
CROWD = 20


def come_and_go(agent, is_done, visits):
    rng, stalled = random.Random(1), []
    while not is_done.wait(0.02):
        client = Client(agent, rng.choice(["", "detail\n", "resume 1\n", "x" * 400]))
        client.until("hello")
        visits.append(1)
        stalled.append(client)
        if len(stalled) > CROWD:
            stalled.pop(rng.randrange(CROWD)).close()
    for client in stalled:
        client.close()


def descriptors(agent):
    return len(os.listdir(f"/proc/{agent.process.pid}/fd"))


def churn(agent, until):
    """Feeds and disturbs the agent. Returns laps, visits, and its RSS and descriptors at rest."""
    is_done, visits, laps = threading.Event(), [], 0
    crowd = threading.Thread(target=come_and_go, args=(agent, is_done, visits))
    crowd.start()
    while not until(laps):
        agent.send(agent.capture.lap(0.05))
        laps += 1
    is_done.set()
    crowd.join()
    # The agent finds out that a client has gone when it next writes to it.
    closer = Client(agent, "mark rest\n")
    closer.until("mark")
    time.sleep(1)
    status = Path(f"/proc/{agent.process.pid}/status").read_text()
    at_rest = int(status.split("VmRSS:")[1].split()[0]), descriptors(agent)
    closer.close()
    return laps, len(visits), at_rest


def main():
    capture = Capture(*map(os.path.abspath, sys.argv[2:4]))
    wanted = float(sys.argv[1]) * 1e9 / capture.lap_bytes
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        agent = Agent(capture)
        witness = Client(agent, "summary\n").settle()
        reader = threading.Thread(target=witness.until, args=("end",))
        reader.start()
        start = time.monotonic()
        laps, visits, first = churn(agent, lambda _: time.monotonic() - start > SETTLED_SECONDS)
        more = churn(agent, lambda n: n + laps >= wanted and n >= laps // 4)
        laps, visits, last = laps + more[0], visits + more[1], more[2]
        assert agent.finish() == 0, agent.said()
        wait_until(lambda: not reader.is_alive())
    print(f"{laps * capture.lap_bytes / 1e9:.1f} GB in {time.monotonic() - start:.0f} s, "
          f"{visits} clients, {witness.total()} instructions")
    print(f"after a minute: {first[0]} KiB, {first[1]} descriptors; "
          f"at the end: {last[0]} KiB, {last[1]} descriptors")
    assert witness.total() == laps * capture.instructions, "the total is not exact"
    assert last[1] == first[1] and last[0] <= first[0] * 1.01, "the agent has grown"


main()
