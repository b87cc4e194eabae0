#!/usr/bin/env python3
"""The compact form: it expands to the same lines, wherever it is written and whoever reads it."""
import json
import random
import subprocess
from pathlib import Path

from harness import CORETAP, DEMO, PATIENCE, Agent, Client, report, run, run_tests, wait_until

ANNOUNCEMENT = b'{"type":"hello","protocol":3}\n'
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


def detail_of(messages, first=1):
    """In order, but for time away: it travels as text, beside the frames."""
    return sorted((m for m in messages if m["type"] == "detail" and m["window"] >= first),
                  key=lambda m: (m["window"], "away" in m))


def detail(data):
    """The `detail` lines of a stream in any form, which must be whole."""
    done = expand(data)
    assert done.returncode == 0, done.stderr
    return detail_of(map(json.loads, done.stdout.splitlines()))


def frames_of(data):
    return [line for line in lines_of(data) if line[:2] in (b"~F", b"~R")]


def read_to_end(agent, client):
    agent.finish()
    return client.file.read()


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
        assert detail(Path(name).read_bytes()) == detail(Path("plain.ctap").read_bytes())
        assert rows(name) == rows("plain.ctap") and report(name)["complete"]
        assert run("diff", "plain.ctap", name, "--exact", "--fail-over", "0%").returncode == 0


def test_lines_that_a_host_compacted_expand_to_the_same_bytes(capture):
    replay(capture, 3, "-o", "plain.ctap")
    for plain in Path("plain.ctap"), FIRST_FORMAT:
        assert run("record", plain, "--compact", "-o", "small.ctap").returncode == 0
        assert expand(Path("small.ctap").read_bytes()).stdout == plain.read_bytes()
        assert expand(plain.read_bytes()).stdout == plain.read_bytes()
        small = Path("small.ctap").read_bytes()
        assert {line[:2] for line in lines_of(small)} == {b'{"', b"~M"}
        assert len(small) < plain.stat().st_size / 2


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
    name = bytes(byte + 0x20 for byte in b"/usr/bin/demo")
    replay(capture, 4, "-o", "file.ctap", "--compact")
    for data in Path("file.ctap").read_bytes(), replay(capture, 4, "-o", "-", "--compact"):
        first, *later = frames_of(data)
        assert name in first and len(later) == 3
        assert all(name not in frame for frame in later)


def test_a_serial_line_gets_no_byte_that_it_acts_on(capture):
    assert not set(b"\0\r\x11\x13") & set(replay(capture, 3, "-o", "-", "--compact"))


def test_a_client_that_joins_late_lacks_nothing(capture):
    agent = Agent(capture)
    first = Client(agent, "detail\n").settle()
    other = Client(agent, "compact 3\ndetail\n")
    other.until("hello", protocol=3)
    agent.feed(3)
    first.until("window", number=2)
    late = Client(agent, "compact 3\ndetail\nresume 2\n")
    start = late.file.readline() + late.file.readline()
    agent.feed(2)
    data = start + read_to_end(agent, late)
    first.until("end")
    assert ANNOUNCEMENT in data and len(frames_of(data)) == 4 and b'"blocks"' not in data
    assert detail(data) == detail_of(first.seen, 2)


def test_windows_from_before_anyone_asked_come_as_text(capture):
    agent = Agent(capture)
    first = Client(agent, "detail\n").settle()
    agent.feed(3)
    first.until("window", number=2)
    late = Client(agent, "compact 3\ndetail\nresume 1\n")
    start = b"".join(late.file.readline() for _ in range(3))
    agent.feed(2)
    data = start + read_to_end(agent, late)
    first.until("end")
    assert frames_of(data) and detail(data) == detail_of(first.seen)


def test_a_plain_client_is_told_of_detail_that_only_others_had(capture):
    agent = Agent(capture)
    other = Client(agent, "compact 3\ndetail\n")
    other.until("hello", protocol=3)
    watcher = Client(agent, "summary\n").settle()
    agent.feed(3)
    watcher.until("window", number=2)
    late = Client(agent, "detail\nresume 1\n")
    start = late.file.readline() + late.file.readline()
    agent.feed(2)
    Path("late.ctap").write_bytes(start + read_to_end(agent, late))
    got = report("late.ctap")
    assert not frames_of(Path("late.ctap").read_bytes()) and not got["complete"]
    assert got["instructions"] == 5 * capture.instructions
    assert got["loss"]["missed_windows"] == 2 and not got["loss"]["damaged_records"]


def test_every_client_gets_it_and_any_other_version_is_plain(capture):
    agent = Agent(capture)
    clients = [Client(agent, "compact 3\ndetail\n") for _ in range(4)]
    others = [Client(agent, f"compact{version}\ndetail\n").settle() for version in ("", " 2", " 4")]
    starts = [client.file.readline() + client.file.readline() for client in clients]
    agent.feed(2)
    agent.finish()
    for client in others:
        client.until("end")
        assert client.of("detail") and len(client.of("hello")) == 1
    for start, client in zip(starts, clients):
        data = start + client.file.read()
        assert frames_of(data)
        assert detail(data) == detail_of(others[0].seen)


def test_a_client_that_is_overtaken_reads_every_window_that_it_gets(capture):
    agent = Agent(capture, "--memory", "2M")
    slow = Client(agent, "compact 3\ndetail\n")
    data = slow.file.readline() + slow.file.readline()
    watcher = Client(agent, "summary\nlossless\n").settle()
    laps = 0
    while data.count(b'"missed"') < 2:
        for _ in range(30):
            agent.feed(10)
            laps += 10
            watcher.until("window", number=laps - 1)
        data += slow.file.read1(1 << 20)
    agent.process.stdin.close()
    Path("slow.ctap").write_bytes(data + slow.file.read())
    lines = lines_of(expand(Path("slow.ctap").read_bytes()).stdout)
    kinds = [json.loads(line)["type"] for line in lines]
    got = report("slow.ctap")
    assert got["instructions"] == laps * capture.instructions and not got["loss"]["damaged_records"]
    assert sum(f["instructions"] for f in got["functions"]) == \
        kinds.count("window") * capture.instructions
    assert "window" in kinds[kinds.index("missed"):]


def test_record_asks_for_it_and_saves_json_lines(capture):
    replay(capture, 3, "-o", "plain.ctap")
    for options in [], ["--no-compact"]:
        agent = Agent(capture, "--wait")
        recorder = subprocess.Popen([CORETAP, "record", agent.address, "-o", "got.ctap", *options],
                                    stderr=subprocess.DEVNULL)
        agent.feed(3)
        wait_until(Path("got.ctap").exists)
        watcher = Client(agent, "compact 3\ndetail\nresume 1\n")
        watcher.until("hello", protocol=3)
        # The history has the first window in the form that the recorder asked for.
        first_lines = watcher.file.readline() + watcher.file.readline()
        assert bool(frames_of(first_lines)) == (not options)
        assert agent.finish() == 0 and recorder.wait(PATIENCE) == 0
        assert all(json.loads(line) for line in lines_of(Path("got.ctap").read_bytes()))
        assert detail(Path("got.ctap").read_bytes()) == detail(Path("plain.ctap").read_bytes())
        Path("got.ctap").unlink()


def test_each_rotated_file_stands_alone(capture):
    agent = Agent(capture, "--wait")
    recorder = start_recorder(agent, "-o", "run.ctap", "--rotate", "1K")
    agent.feed(4)
    wait_until(Path("run-000002.ctap").exists)
    assert agent.finish() == 0 and recorder.wait(PATIENCE) == 0
    parts = sorted(Path().glob("run-*.ctap"))
    assert all(part.read_bytes().startswith(ANNOUNCEMENT) for part in parts)
    assert all(frames_of(part.read_bytes())[0].startswith(b"~F") for part in parts)
    assert sum(sum(f["instructions"] for f in report(part)["functions"]) for part in parts) == \
        4 * capture.instructions
    assert sum(report(part)["instructions"] for part in parts) == 4 * capture.instructions


def test_a_changed_byte_is_noticed(capture):
    data, generator = replay(capture, 3, "-o", "-", "--compact"), random.Random(1)
    for at in generator.sample(range(data.index(b"\n~"), data.rindex(b"\n~")), 40):
        changed = data[:at] + bytes([data[at] ^ 1 << generator.randrange(8)]) + data[at + 1:]
        Path("bad.ctap").write_bytes(changed)
        assert not json.loads(run("report", "bad.ctap", "--format", "json").stdout)["complete"], at


def test_damage_ends_at_the_next_key(capture):
    lines = lines_of(replay(capture, 70, "-o", "-", "--compact"))
    del lines[next(n for n, line in enumerate(lines) if line.startswith(b"~R"))]
    done = expand(b"".join(lines))
    assert done.returncode == 1 and b"is damaged" in done.stderr
    assert b'{"type":"detail","window":61,' in done.stdout


def test_a_frame_that_is_absent_or_repeated_is_loss_and_never_a_wrong_count(capture):
    lines = lines_of(replay(capture, 3, "-o", "-", "--compact"))
    for at in (n for n, line in enumerate(lines) if line[:2] in (b"~F", b"~R")):
        for copies in 0, 2:
            changed = lines[:at] + [lines[at]] * copies + lines[at + 1:]
            Path("bad.ctap").write_bytes(b"".join(changed))
            got = json.loads(run("report", "bad.ctap", "--format", "json", "--top", 0).stdout)
            named = sum(function["instructions"] for function in got["functions"])
            assert not got["complete"] and got["instructions"] == 3 * capture.instructions
            assert named == (3 - got["loss"]["missed_windows"]) * capture.instructions


def test_misuse_is_explained(capture):
    assert "--compact needs -o" in run("replay", capture.path, "--compact").stderr
    done = expand(b"some text\n")
    assert done.returncode == 1 and b"not a coretap stream" in done.stderr and not done.stdout


def test_a_recording_of_the_second_format_opens_whole(capture):
    sample = DEMO.parent / "stream/protocol-2.ctap"
    assert expand(sample.read_bytes()).stdout == FIRST_FORMAT.read_bytes()
    assert rows(sample) == rows(FIRST_FORMAT)


def test_a_recording_of_the_third_format_opens_whole(capture):
    sample = DEMO.parent / "stream/protocol-3.ctap"
    got = report(sample, "--view", "all")
    assert got["complete"] and got["instructions"] == 2 * capture.instructions
    for name in "functions", "blocks", "paths", "calls":
        weights = [row.get("instructions", row.get("self")) for row in got[name]]
        assert sum(weights) == got["instructions"], name
    once = {f["name"]: f["instructions"] for f in report(FIRST_FORMAT)["functions"]}
    assert {f["name"]: f["instructions"] // 2 for f in got["functions"]} == once


run_tests(globals())
