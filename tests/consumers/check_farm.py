#!/usr/bin/env python3
"""A real Prometheus and `go tool pprof` as clients of `coretap serve`."""
import json
import re
import subprocess
import sys
import threading
import time
import urllib.parse
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "stream"))
from harness import Agent, run_tests, wait_until  # noqa: E402
from service import Service, get  # noqa: E402


class Prometheus:
    def __init__(self, target):
        log = Path("prometheus.log")
        Path("prometheus.yml").write_text(json.dumps({"scrape_configs": [{
            "job_name": "coretap", "scrape_interval": "200ms",
            "static_configs": [{"targets": [target]}]}]}))
        with open(log, "w") as file:
            Agent.running.append(subprocess.Popen(
                ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                 "--web.listen-address=127.0.0.1:0"], stderr=file))
        wait_until(lambda: "ready to receive" in log.read_text())
        self.address = re.search(r'"Listening on" address=(\S+)', log.read_text())[1]

    def ask(self, query):
        answer = get(f"http://{self.address}/api/v1/query?query={urllib.parse.quote(query)}")
        return {row["metric"].get("agent"): float(row["value"][1])
                for row in json.loads(answer)["data"]["result"]}

    def wait_for(self, query, answer):
        wait_until(lambda: self.ask(query) == answer)


def test_prometheus_scrapes_two_agents_through_a_restart_of_one(capture):
    lap = capture.instructions
    steady = Agent(capture, "--wait", "--label", "rack=7", address="unix:a")
    shaky = Agent(capture, "--wait", address="unix:b")
    service = Service("unix:a", "unix:b")
    prometheus = Prometheus(service.address)
    steady.feed(3)
    shaky.feed(2)
    prometheus.wait_for("coretap_instructions_total", {"unix:a": 2 * lap, "unix:b": lap})
    shaky.process.kill()
    prometheus.wait_for("coretap_up", {"unix:a": 1, "unix:b": 0})
    Agent(capture, "--wait", address="unix:b").feed(4)
    prometheus.wait_for("coretap_instructions_total", {"unix:a": 2 * lap, "unix:b": 4 * lap})
    assert prometheus.ask("coretap_restarts_total") == {"unix:a": 0, "unix:b": 1}
    assert prometheus.ask("sum(resets(coretap_instructions_total[5m]))") == {None: 0}
    assert prometheus.ask("sum(resets(coretap_function_instructions_total[5m]))") == {None: 0}
    assert prometheus.ask("sum by (agent) (coretap_function_instructions_total) * on (agent) "
                          'coretap_agent_info{label_rack="7"}') == {"unix:a": 2 * lap}
    subprocess.run(["promtool", "check", "metrics"], input=get(service.url + "/metrics"),
                   check=True)


def test_pprof_reads_one_agents_profile_for_the_interval(capture):
    wanted, other = Agent(capture, address="unix:a"), Agent(capture, address="unix:b")
    service = Service("unix:a", "unix:b")
    service.wait_for("up", "unix:a", 1)
    wanted.feed(101)
    service.wait_for("windows_total", "unix:a", 100)
    is_done = threading.Event()

    def feed():
        while not is_done.wait(0.2):
            wanted.feed(1)
            other.feed(20)

    feeder = threading.Thread(target=feed)
    feeder.start()
    began = time.monotonic()
    done = subprocess.run(
        ["go", "tool", "pprof", "-symbolize=none", "-top", "-seconds=2",
         service.url + "/debug/pprof/profile?agent=unix:a"], capture_output=True, text=True,
        env={"PATH": "/usr/bin:/bin", "HOME": str(Path.cwd()), "GOCACHE": "off"})
    is_done.set()
    feeder.join()
    assert time.monotonic() - began >= 2 and "Duration: 2s" in done.stdout, done.stderr
    laps, rest = divmod(int(re.search(r"of (\d+) total", done.stdout)[1]), capture.instructions)
    assert not rest and 1 <= laps <= 12 and "checksum" in done.stdout and "Time: " in done.stdout


run_tests(globals())
