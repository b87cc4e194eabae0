"""`coretap serve` for tests and benchmarks."""
import subprocess
import urllib.request
from pathlib import Path

from harness import CORETAP, PATIENCE, Agent, wait_until

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url):
    with DIRECT.open(url, timeout=PATIENCE) as response:
        return response.read()


class Service:
    def __init__(self, *arguments):
        log = Path("serve.log")
        with open(log, "w") as file:
            self.process = subprocess.Popen(
                [CORETAP, "serve", "--listen", "127.0.0.1:0", *map(str, arguments)], stderr=file)
        Agent.running.append(self.process)
        wait_until(lambda: "\n" in log.read_text())
        self.address = log.read_text().split("listening at ")[1].split()[0]
        self.url = "http://" + self.address

    def metrics(self):
        """Each series, as it is written, with its value."""
        lines = get(self.url + "/metrics").decode().splitlines()
        pairs = [line.rsplit(" ", 1) for line in lines if not line.startswith("#")]
        assert len(dict(pairs)) == len(pairs)
        return {series: float(value) for series, value in pairs}

    def wait_for(self, name, agent, value):
        wait_until(lambda: self.metrics()[f'coretap_{name}{{agent="{agent}"}}'] == value)

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)
