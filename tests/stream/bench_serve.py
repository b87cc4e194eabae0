#!/usr/bin/env python3
"""`make bench-serve`: the memory of `serve` as it follows many agents, early and late in a run.

usage: bench_serve.py AGENTS WINDOWS [CAPTURE SYSROOT]
"""
import os
import sys
import tempfile
import threading
import time
from pathlib import Path

from harness import Agent, Capture, wait_until
from service import Service, get


def peak_mib(process):
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def total(service, name):
    return sum(value for series, value in service.metrics().items() if series.startswith(name))


def scrape_profiles(service, agent, is_done):
    while not is_done.is_set():
        get(f"{service.url}/debug/pprof/profile?seconds=2&agent={agent.address}")


def measure(count, windows, capture):
    agents = [Agent(capture, "--wait", "--memory", "4M", address=f"unix:{n}") for n in range(count)]
    service, is_done = Service(*(agent.address for agent in agents)), threading.Event()
    scrapers = [threading.Thread(target=scrape_profiles, args=(service, agent, is_done),
                                 daemon=True) for agent in agents]
    for scraper in scrapers:
        scraper.start()
    print(f"{count} agents, each with a profile being collected at all times")
    print("Windows each   Peak RSS   Series   A scrape")
    for window in range(windows + 1):
        for agent in agents:
            agent.feed(1)
        if window and window % (windows // 4) == 0:
            wait_until(lambda: total(service, "coretap_windows_total") >= count * window)
            began, series = time.monotonic(), len(service.metrics())
            print(f"{window:12} {peak_mib(service.process):6.1f} MiB {series:8} "
                  f"{1000 * (time.monotonic() - began):7.0f} ms", flush=True)
    is_done.set()
    for scraper in scrapers:
        scraper.join()
    assert not total(service, "coretap_incomplete_windows_total")


with tempfile.TemporaryDirectory() as folder:
    source = Capture(*map(os.path.abspath, sys.argv[3:]))
    os.chdir(folder)
    try:
        measure(int(sys.argv[1]), int(sys.argv[2]), source)
    finally:
        for process in Agent.running:
            process.kill()
