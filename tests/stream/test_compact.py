#!/usr/bin/env python3
"""The compact form: it expands to the same lines, wherever it is written and whoever reads it."""
import json
import random
import subprocess
from pathlib import Path

from harness import CORETAP, DEMO, PATIENCE, Agent, Client, report, run, run_tests, wait_until

ANNOUNCEMENT = b'{"type":"hello","protocol":2}\n'
FIRST_FORMAT = DEMO.parent / "release/0.1.0/demo.ctap"


def expand(data):
    return subprocess.run([CORETAP, "expand", "-"], input=data, capture_output=True,
                          timeout=PATIENCE)


def lines_of(data):
    return [line + b"\n" for line in data.split(b"\n")[:-1]]


def replay(capture, laps, *options):
    trace = capture.prelude + b"".join(capture.lap() for _ in range(laps))
    return subprocess.run([CORETAP, "replay", "-", "--sysroot", capture.sysroot, *options],
                          input=trace, capture_output=True, timeout=PATIENCE, check=True).stdout


def rows(recording):
    profile = report(recording, "--view", "all")
    return [profile[name] for name in ("instructions", "functions", "paths", "edges", "calls")]


def start_recorder(agent, *options):
    return subprocess.Popen([CORETAP, "record", agent.address, "--compact", *options],
                            stderr=subprocess.DEVNULL)


def test_a_file_and_standard_output_hold_what_json_lines_do(capture):
    replay(capture, 5, "-o", "plain.ctap")
    replay(capture, 5, "-o", "file.ctap", "--compact")
    Path("piped.ctap").write_bytes(replay(capture, 5, "-o", "-", "--compact"))
    for name in "file.ctap", "piped.ctap":
        assert Path(name).read_bytes().startswith(ANNOUNCEMENT)
        assert Path(name).stat().st_size < Path("plain.ctap").stat().st_size / 3
        assert rows(name) == rows("plain.ctap") and report(name)["complete"]
        assert run("diff", "plain.ctap", name, "--exact", "--fail-over", "0%").returncode == 0


def test_expanding_gives_back_every_byte(capture):
    replay(capture, 3, "-o", "plain.ctap")
    for plain in Path("plain.ctap"), FIRST_FORMAT:
        assert run("record", plain, "--compact", "-o", "small.ctap").returncode == 0
        assert expand(Path("small.ctap").read_bytes()).stdout == plain.read_bytes()
        assert expand(plain.read_bytes()).stdout == plain.read_bytes()


def test_messages_and_rows_of_later_versions_are_carried(capture):
    lines = lines_of(FIRST_FORMAT.read_bytes())
    news = [{"type": "news", "text": "word " * 200, "share": 0.5},
            {"type": "detail", "window": 1, "news": [[-1, 2 ** 59, 'a"b', n] for n in range(9)]},
            {"type": "detail", "window": 1, "news": [[2 ** 64 - 1, None, [1.5]]] * 20},
            {"type": "detail", "window": 1, "blocks": [[1, 2], [3, "four"], [5] * 30] * 9}]
    lines[1:1] = [json.dumps(item, separators=(",", ":")).encode() + b"\n" for item in news]
    Path("plain.ctap").write_bytes(b"".join(lines))
    run("record", "plain.ctap", "--compact", "-o", "small.ctap")
    assert b"news" not in Path("small.ctap").read_bytes()
    assert expand(Path("small.ctap").read_bytes()).stdout == b"".join(lines)


def test_names_are_sent_once(capture):
    lines = lines_of(replay(capture, 4, "-o", "-", "--compact"))
    second_window = next(n for n, line in enumerate(lines) if line.startswith(b"~M"))
    frames = [line for line in lines[second_window:] if line[:2] in (b"~K", b"~D")]
    assert len(frames) >= 3 and all(frame.startswith(b"~D=@=@") for frame in frames)


def test_a_client_that_joins_late_lacks_nothing(capture):
    agent = Agent(capture)
    first = Client(agent, "detail\n").settle()
    agent.feed(3)
    first.until("window", number=2)
    late = Client(agent, "detail\ncompact\nresume 2\n")
    start = late.file.readline() + late.file.readline()
    agent.feed(2)
    agent.finish()
    first.until("end")
    data = start + late.file.read()
    done = expand(data)
    assert done.returncode == 0 and ANNOUNCEMENT in data and b'"blocks"' not in data
    assert [m for m in map(json.loads, done.stdout.splitlines()) if m["type"] == "detail"] == \
        [m for m in first.of("detail") if m["window"] >= 2]


def test_only_two_clients_at_once_get_it(capture):
    agent = Agent(capture)
    clients = [Client(agent).settle() for _ in range(3)]
    for client, is_compact in zip(clients, (True, True, False)):
        client.say("compact\ndetail\n")
        if is_compact:
            client.until("hello", protocol=2)
    clients[2].settle()
    agent.feed(2)
    agent.finish()
    clients[2].until("end")
    assert clients[2].of("detail") and len(clients[2].of("hello")) == 1


def test_each_rotated_file_stands_alone(capture):
    agent = Agent(capture, "--wait")
    recorder = start_recorder(agent, "-o", "run.ctap", "--rotate", "1K")
    agent.feed(4)
    wait_until(Path("run-000002.ctap").exists)
    assert agent.finish() == 0 and recorder.wait(PATIENCE) == 0
    parts = sorted(Path().glob("run-*.ctap"))
    assert all(part.read_bytes().startswith(ANNOUNCEMENT) for part in parts)
    assert sum(report(part)["instructions"] for part in parts) == 4 * capture.instructions


def test_a_changed_byte_is_noticed(capture):
    data, generator = replay(capture, 3, "-o", "-", "--compact"), random.Random(1)
    for at in generator.sample(range(data.index(b"\n~"), data.rindex(b"\n~")), 40):
        changed = data[:at] + bytes([data[at] ^ 1 << generator.randrange(8)]) + data[at + 1:]
        Path("bad.ctap").write_bytes(changed)
        assert not json.loads(run("report", "bad.ctap", "--format", "json").stdout)["complete"], at


def test_damage_ends_at_the_next_key(capture):
    lines = lines_of(replay(capture, 70, "-o", "-", "--compact"))
    del lines[next(n for n, line in enumerate(lines) if line.startswith(b"~D"))]
    done = expand(b"".join(lines))
    assert done.returncode == 1 and b"is damaged" in done.stderr
    assert b'{"type":"detail","window":61,' in done.stdout


def test_misuse_is_explained(capture):
    assert "--compact needs -o" in run("replay", capture.path, "--compact").stderr
    done = expand(b"some text\n")
    assert done.returncode == 1 and b"not a coretap stream" in done.stderr and not done.stdout


def test_a_recording_of_the_second_format_opens_whole(capture):
    sample = DEMO.parent / "stream/protocol-2.ctap"
    assert expand(sample.read_bytes()).stdout == FIRST_FORMAT.read_bytes()
    assert rows(sample) == rows(FIRST_FORMAT)


run_tests(globals())
