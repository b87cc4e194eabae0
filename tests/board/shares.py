#!/usr/bin/python3
"""Sets coretap's default profile beside perf's, on the tracing board, against the board's tally.

    shares.py SERIES SEED...

PROGRAMS and TOOLS may name fewer than all; `lone` is `busy` with one CPU online. With REUSE set,
the last runs are judged again. A function is a range in its file's unwind tables, for both tools
and for the truth. The tally knows no call paths, so those are held against a --lossless run.
"""
import bisect
import collections
import functools
import json
import os
import pathlib
import re
import shutil
import statistics
import struct
import subprocess
import sys
import zlib

from elftools.elf.elffile import ELFFile

HERE = pathlib.Path(__file__).parent
BUILD = pathlib.Path(os.environ['BUILD'])
WORK = BUILD / 'bench-shares'
ROOT = WORK / 'root'
PAGE, A64_SIZE = 4096, 4
PERF_USUAL_PERIOD_NS = 250000
PATH_FRAMES = 4  # the innermost, by which call paths are compared
MAIN_FILES = {'brief': '/test/sqlite3', 'idle': '/bin/rhythm', 'phased': '/bin/rhythm',
              'busy': '/bin/lua', 'redis': '/test/redis-server', 'lone': '/bin/lua'}
PROGRAMS = os.environ.get('PROGRAMS', ' '.join(MAIN_FILES)).split()
TOOLS = os.environ.get('TOOLS', 'coretap perf').split()


class Image:
    """An ELF file of the guest's: its pages of code by CRC, and its functions."""

    def __init__(self, path):
        data = path.read_bytes()
        self.name, self.pages, self.shift = path.name, {}, 0
        with path.open('rb') as file:
            for segment in ELFFile(file).iter_segments('PT_LOAD'):
                if segment['p_flags'] & 1:
                    start = segment['p_vaddr']
                    self.shift = segment['p_offset'] - start
                    for page in range(start - start % PAGE, start + segment['p_filesz'], PAGE):
                        code = data[page + self.shift:page + self.shift + PAGE]
                        self.pages[zlib.crc32(code.ljust(PAGE, b'\0'))] = page
        frames = subprocess.run(['aarch64-linux-gnu-readelf', '-wfN', path], check=False,
                                capture_output=True, text=True).stdout
        self.ranges = sorted((int(start, 16), int(end, 16))
                             for start, end in re.findall(r'pc=(\w+)\.\.(\w+)', frames))

    def function_at(self, address):
        """All the code that is in no function, such as the PLT, counts as one."""
        at = bisect.bisect(self.ranges, (address, sys.maxsize)) - 1
        return self.name, self.ranges[at][0] if at >= 0 and address < self.ranges[at][1] else 0


@functools.cache
def image_named(name):
    path = ROOT / name.lstrip('/')
    return Image(path) if name.startswith('/') and path.is_file() else None


@functools.cache
def function_at(name, address):
    image = image_named(name)
    return image.function_at(address) if image else ('other', 0)


def read_truth(path, main_file, names):
    """What the processes that ran the main file ran in user space, by function."""
    pages = {crc: (name, page) for name in {*names, main_file} if image_named(name)
             for crc, page in image_named(name).pages.items()}
    by_process = collections.defaultdict(collections.Counter)
    for fields in map(str.split, path.read_text().splitlines()):
        if fields[0] == 'ran':
            name, page = pages.get(int(fields[6], 16), ('', 0))
            function = function_at(name, page + int(fields[3], 16) % PAGE)
            by_process[fields[1]][function] += int(fields[4]) * int(fields[5])
    main = image_named(main_file).name
    return max(by_process.values(), key=lambda counts: sum(
        count for (name, _), count in counts.items() if name == main))


def report(path, *options):
    return subprocess.run([BUILD / 'coretap', 'report', path, *options], check=True,
                          capture_output=True, text=True).stdout


def read_paths(path):
    """A recording's call paths, each window's by its weight."""
    images, functions = {}, {}
    paths, window = collections.Counter(), collections.Counter()
    for message in map(json.loads, path.read_text().splitlines()):
        if message['type'] == 'window':
            for frames, count in window.items():
                paths[frames] += count * message.get('weight', 1)
            window.clear()
        if message['type'] != 'detail':
            continue
        images.update((row[0], row[2]) for row in message.get('images', []))
        functions.update((row[0], function_at(images[row[1]], int(row[3], 16)))
                         for row in message.get('functions', []))
        stack = []
        for row in message.get('calls', []):
            stack = stack[:row[4]] + [functions.get(index, ('unknown', 0)) for index in row[5:]]
            window[tuple(stack[-PATH_FRAMES:])] += row[2]
    return paths


def read_perf_records(path):
    data = path.read_bytes()
    at, size = struct.unpack_from('<QQ', data, 40)
    end = at + size
    while at < end:
        kind, _, size = struct.unpack_from('<IHH', data, at)
        yield kind, data[at + 8:at + size]
        at += size


def read_perf(path, one_in):
    """Returns the files, and the samples by call path. The link register gives a leaf's caller."""
    mmap2, sample = 10, 9
    has_ip_tid_time_chain_and_registers = 0x1027
    data = path.read_bytes()
    sample_type, = struct.unpack_from('<Q', data, struct.unpack_from('<Q', data, 24)[0] + 24)
    before_chain = 8 * (sample_type & 0x103cf).bit_count()
    assert sample_type & has_ip_tid_time_chain_and_registers == has_ip_tid_time_chain_and_registers
    mappings = [(*struct.unpack_from('<QQQ', body, 8), body[64:].split(b'\0')[0].decode())
                for kind, body in read_perf_records(path) if kind == mmap2]

    @functools.cache
    def locate(address):
        for start, size, offset, name in reversed(mappings):
            if start <= address < start + size and image_named(name):
                return function_at(name, address - start + offset - image_named(name).shift)
        return 'other', 0

    paths = collections.Counter()
    for body in [body for kind, body in read_perf_records(path) if kind == sample][::one_in]:
        count, = struct.unpack_from('<Q', body, before_chain)
        *chain, _, link = struct.unpack_from(f'<{count + 2}Q', body, before_chain + 8)
        here, *returns = (address for address in chain if not address >> 63)
        if returns[:1] != [link] and locate(link - A64_SIZE) != locate(here):
            returns.insert(0, link)
        frames = [locate(here), *(locate(address - A64_SIZE) for address in returns)]
        paths[tuple(reversed(frames[:PATH_FRAMES]))] += 1
    return {mapping[3] for mapping in mappings}, paths


def misplaced(got, truth):
    """In percent: half the sum of the differences between the shares."""
    got_total, total = got.total() or 1, truth.total()
    return 50 * sum(abs(got[key] / got_total - truth[key] / total) for key in {*got, *truth})


def judge_perf(path, program, period_ns=0):
    """A longer period than the run's is had by leaving samples out."""
    own_ns = int(path.with_suffix('.period').read_text())
    one_in = max(1, round(period_ns / own_ns))
    names, paths = read_perf(path, one_in)
    functions = collections.Counter()
    for frames, count in paths.items():
        functions[frames[-1]] += count
    truth = read_truth(path.with_name(path.name + '.tally'), MAIN_FILES[program], names)
    return {'functions': misplaced(functions, truth), 'paths': paths,
            'kHz': 1e6 / own_ns / one_in}


def judge_coretap(path, program):
    profile = json.loads(report(path, '--format', 'json', '--top', '0'))
    truth = read_truth(path.with_name(path.name + '.tally'), MAIN_FILES[program],
                       {image['image'] for image in profile['images']})
    rows = collections.defaultdict(list)
    for row in profile['functions']:
        rows[function_at(row['image'], int(row['start'], 16))].append(row)
    total = truth.total()
    # The tally also has the little that a command runs before its exec.
    held = [(own[0]['share'], abs(own[0]['share'] - truth[key] / total) <=
             own[0]['share_error'] + 1e-6 + 1e-3 * own[0]['share'])
            for key, own in rows.items() if len(own) == 1 and key[1]]
    windows = [message for message in map(json.loads, path.read_text().splitlines())
               if message['type'] == 'window']
    cpu_ns, wall_ns = (sum(window[field] for window in windows)
                       for field in ('agent_cpu_ns', 'duration_ns'))
    shares = collections.Counter({key: sum(row['share'] for row in own)
                                  for key, own in rows.items()})
    return {'functions': misplaced(shares, truth), 'paths': read_paths(path),
            'held': 100 * statistics.mean(holds for _, holds in held),
            'hot held': 100 * statistics.mean(holds for share, holds in held if share >= 0.01),
            'coverage': 100 * profile['instructions'] / total,
            'stated': profile['counted'] / profile['retired']['user'] /
            (profile['instructions'] / total),
            'agent ms': cpu_ns / 1e6, 'seconds': wall_ns / 1e9}


def boot(series, seed):
    programs = pathlib.Path(os.environ['RIG_CACHE'], 'bench')
    lacking = [program for program in PROGRAMS if not any(WORK.glob(f'*/{program}.lossless'))]
    (WORK / 'selection').write_text(''.join(' '.join(words) + '\n'
                                            for words in (PROGRAMS, TOOLS, lacking)))
    shutil.copy(programs / 'usr/bin/redis-check-rdb', WORK / 'redis-server')
    shutil.rmtree(ROOT, ignore_errors=True)
    subprocess.run([HERE / 'boot.sh', series, WORK / seed, HERE / 'guest/shares.sh',
                    WORK / 'selection', WORK / 'redis-server', HERE / 'guest/job.lua',
                    programs / 'usr/bin/redis-benchmark', programs / 'usr/bin/sqlite3'],
                   check=True, env={**os.environ, 'SEED': seed, 'KEEP_ROOT': str(ROOT)})


def print_program(program, seeds):
    true_paths = read_paths(next(WORK.glob(f'*/{program}.lossless')))
    judges = [('coretap', judge_coretap), ('perf', judge_perf),
              ('perf', functools.partial(judge_perf, period_ns=PERF_USUAL_PERIOD_NS))]
    for tool, judge in judges:
        if tool not in TOOLS:
            continue
        runs = [judge(WORK / seed / f'{program}.{tool}', program) for seed in seeds]
        for run in runs:
            run['paths'] = misplaced(run['paths'], true_paths)
        print(f'{program:7} {tool:10}', ', '.join(
            f'{name} {statistics.mean(run[name] for run in runs):.3g} '
            f'({min(run[name] for run in runs):.3g}-{max(run[name] for run in runs):.3g})'
            for name in runs[0]), flush=True)


def main(series, *seeds):
    WORK.mkdir(exist_ok=True)
    for seed in () if 'REUSE' in os.environ else seeds:
        boot(series, seed)
    print('Misplaced % of functions and of call paths; % of intervals that held, and of those of')
    print('shares over 1%; % traced, and the stated coverage over that. Means, and ranges.')
    for program in PROGRAMS:
        print_program(program, seeds)


main(*sys.argv[1:])
