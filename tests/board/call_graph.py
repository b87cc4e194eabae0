#!/usr/bin/python3
"""Holds the call paths of a stripped program on the tracing board against its disassembly.

    call_graph.py CORETAP SYSROOT CASE...

Each CASE is a folder with `stream.txt`, and `expected`: the least percentage of the instructions
that must have a whole stack, the program's name, and the check's name. SYSROOT has the program
unstripped. Each of its frames must have a name, and a branch in its caller that can lead to it.
"""
import bisect
import collections
import pathlib
import re
import subprocess
import sys

BRANCH = re.compile(r'^ +(\w+):\t((?:b|cb|tb)[a-z.]*)\t(.*)', re.MULTILINE)
DATA_SECTION = re.compile(r'\.(?:data|rela|rodata|got)\S* +\w+ +\w+ (\w+) (\w+)')
CALL = re.compile(r'blx?(eq|ne|cs|cc|mi|pl|hi|ls|ge|lt|gt|le)?')


class CallGraph:
    def __init__(self, program):
        triplet = 'aarch64-linux-gnu' if program.read_bytes()[4] == 2 else 'arm-linux-gnueabihf'
        self.calls = collections.defaultdict(set)
        self.jumps = collections.defaultdict(set)
        self.reached = {}
        symbols = [(int(line[1], 16) & ~1, line[-1]) for line in
                   map(str.split, run('readelf', '-sW', program).splitlines())
                   if line[3:4] == ['FUNC'] and line[6] != 'UND']
        # One name stands for all the aliases of a function.
        self.starts = dict(sorted(symbols))
        self.names = {name: self.starts[address] for address, name in symbols}
        self.read_code(run(f'{triplet}-objdump', '-d', '--no-show-raw-insn', program))
        self.pointed_to = self.find_pointed_to(program.read_bytes(), run('readelf', '-SW', program))

    def read_code(self, listing):
        """A branch through a register, or to a PLT stub, leads to '*'."""
        addresses = list(self.starts)

        def function_at(address):
            return self.starts[addresses[bisect.bisect(addresses, int(address, 16)) - 1]]

        for at, name, operands in BRANCH.findall(listing):
            direct = re.search(r'(\w+) <', operands)
            if not direct and (not re.fullmatch(r'bl?[rx]\w*', name) or operands == 'lr'):
                continue
            target = function_at(direct[1]) if direct and '@plt' not in operands else '*'
            if name == 'blr' or CALL.fullmatch(name):
                self.calls[function_at(at)].add(target)
            elif target != function_at(at):
                self.jumps[function_at(at)].add(target)

    def find_pointed_to(self, content, sections):
        """Those whose address is in the data, and those that no branch leads to."""
        found = set(self.starts.values()).difference(*self.calls.values(), *self.jumps.values())
        for offset, size in DATA_SECTION.findall(sections):
            for at in range(int(offset, 16), int(offset, 16) + int(size, 16), 4):
                found.add(self.starts.get(int.from_bytes(content[at:at + 4], 'little') & ~1))
        return found - {None}

    def can_lead_to(self, caller, callee):
        """A sample lacks the frames of tail calls, so any of those may come between."""
        if caller not in self.reached:
            reached = self.reached[caller] = self.calls[caller] | self.jumps[caller]
            while more := set().union(*map(self.leads_from, reached)) - reached:
                reached |= more
        return callee in self.reached[caller]

    def leads_from(self, name):
        return self.pointed_to if name == '*' else self.jumps[name]


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def faults_in(frames, graph, program):
    for caller, callee in zip(frames, frames[1:]):
        if caller in graph.names and callee in graph.names and \
                not graph.can_lead_to(graph.names[caller], graph.names[callee]):
            yield f'never ran: {caller};{callee}'
    yield from (f'has no name: {frame}' for frame in frames if frame.startswith(program + '+0x'))
    if frames[0] in graph.names and frames[0] != '_start':
        yield f'is not the outermost: {frames[0]}'


def check(coretap, sysroot, case):
    least, program, name = (case / 'expected').read_text().strip().split(' ', 2)
    graph = CallGraph(sysroot / 'test/shipped' / program)
    total, whole, under_main, faults = 0, 0, 0, set()
    folded = run(coretap, 'report', case / 'stream.txt', '--sysroot', sysroot, '--format', 'folded')
    for line in folded.splitlines():
        stack, count = line.rsplit(' ', 1)
        frames = stack.split(';')
        total += int(count)
        whole += int(count) * (frames[0] != '[unknown]')
        under_main += int(count) * ('main' in frames)
        faults.update(faults_in(frames, graph, program))
    is_good = 100 * whole >= int(least) * total and 2 * under_main > total and not faults
    print('ok' if is_good else 'not ok', '-', f'{name}: the call paths')
    print(f'# {100 * whole / max(total, 1):.1f}% are whole, and {least}% must be')
    for fault in sorted(faults)[:8]:
        print('#', fault)


for folder in map(pathlib.Path, sys.argv[3:]):
    check(sys.argv[1], pathlib.Path(sys.argv[2]), folder)
