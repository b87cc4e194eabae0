#!/usr/bin/python3
"""Holds what coretap counted on the tracing board against answers that owe nothing to it.

    compare.py ROOT CASE...

ROOT is the guest's root folder. Each CASE is a folder that a check has left, with:

    name        what to call it in the TAP line that this prints
    stream.txt  coretap's full-detail stream
    tally       the model's tally for the same time
    agent       coretap's own process ID, whose instructions it leaves out
    kernel      the name and run-time address of the kernel and of each module
    has_guesses if there is one, coretap has said that it could not tell some threads apart
    command     if there is one, a command whose own code user-mode QEMU must count alike
"""
import collections
import functools
import json
import pathlib
import re
import subprocess
import sys
import tempfile
import zlib

from elftools.elf.elffile import ELFFile

PAGE = 4096
WORD = 4
ARMV7_MODULES = 0xbf000000  # where a 32-bit kernel's addresses begin
ARMV7_VECTORS = 0xffff0000  # its entry stubs, which are in no image
MOST_MISPLACED = 0.01  # of the instructions, where coretap says that it guessed threads
root = pathlib.Path(sys.argv[1])


class Image:
    """An ELF file. As in the tally, a page of its code goes by the CRC of its bytes."""

    def __init__(self, path):
        data = path.read_bytes()
        self.crcs = {}
        with path.open('rb') as file:
            for segment in ELFFile(file).iter_segments('PT_LOAD'):
                start, shift = segment['p_vaddr'], segment['p_offset'] - segment['p_vaddr']
                for page in range(start - start % PAGE, start + segment['p_filesz'], PAGE):
                    content = data[page + shift:page + shift + PAGE].ljust(PAGE, b'\0')
                    self.crcs.setdefault(page, zlib.crc32(content))


@functools.cache
def image_named(name):
    """A file that was not there at boot is a check's copy of one in /bin."""
    path = root / name.lstrip('/')
    return Image(path if path.exists() else root / 'bin' / path.name)


def read_stream(path):
    """Returns the counts by block, and by process and CPU."""
    images, functions = {}, {}
    blocks, owners = collections.Counter(), collections.Counter()
    for message in map(json.loads, path.read_text().splitlines()):
        if message['type'] != 'detail':
            continue
        for row in message.get('images', []):
            images[row[0]] = row[2]
        for row in message.get('functions', []):
            functions[row[0]] = images[row[1]], int(row[3], 16)
        for row in message.get('blocks', []):
            image, start = functions[row[0]]
            blocks[image, start + row[1], row[2], row[3]] += row[7]
        for row in message.get('owners', []):
            owners[row[0], row[1]] += row[2]
    return blocks, owners


def read_tally(path, agent, known_crcs, kernel):
    """Returns the counts by place, and by process and CPU. The only code in no file is the vdso."""
    counts, owners = collections.Counter(), collections.Counter()
    is_wide = max(kernel.values()) >> 63
    for fields in map(str.split, path.read_text().splitlines()):
        if fields[0] != 'code' or int(fields[1]) == agent:
            continue
        address, length, times = int(fields[4], 16), int(fields[5]), int(fields[6])
        crc = int(fields[7], 16)
        if not is_wide and address >= ARMV7_VECTORS:
            continue
        owners[int(fields[1]), int(fields[3])] += length * times
        for size in map(int, fields[8]) if fields[8:] else [WORD] * length:
            if address >= (1 << 63 if is_wide else ARMV7_MODULES):
                counts['kernel', address] += times
            else:
                counts[crc if crc in known_crcs else 'vdso', address % PAGE] += times
            address += size
    return counts, owners


def by_instruction(blocks, tally, kernel):
    """In a block of Thumb code, the instructions start where the tally has some that do."""
    counts = collections.Counter()
    for (image, start, size, length), count in blocks.items():
        step = WORD if size == WORD * length else 2
        for address in range(start, start + size, step):
            if step == WORD or address == start or place_of(image, address, kernel) in tally:
                counts[image, address] += count
    return counts


def place_of(image, address, kernel):
    if image in kernel:
        return 'kernel', kernel[image] + address
    if image == '[vdso]':
        return 'vdso', address % PAGE
    return image_named(image).crcs[address - address % PAGE], address % PAGE


def run_in_user_mode(command):
    """Counts the program's own instructions, from a log of each block that QEMU runs."""
    counts, blocks, block = collections.Counter(), {}, []
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(['qemu-aarch64', '-cpu', 'cortex-a53', '-L', root,
                        '-d', 'page,in_asm,exec,nochain', '-D', f'{folder}/log',
                        root / 'bin' / command[0], *command[1:]],
                       check=True, env={})
        log = pathlib.Path(folder, 'log').read_text()
    base, end = (int(re.search(rf'^{name}_code +0x(\w+)', log, re.M)[1], 16)
                 for name in ('start', 'end'))
    for line in log.splitlines():
        if line.startswith('IN:'):
            block = []
        elif line.startswith('0x'):
            block.append(int(line.split(':')[0], 16))
            blocks[block[0]] = block
        elif line.startswith('Trace') and base <= (start := int(line.split('/')[1], 16)) < end:
            counts.update(address - base for address in blocks[start])
    return counts


def differences(what, got, expected, describe=str):
    keys = [key for key in {**expected, **got} if got[key] != expected[key]]
    lines = [f'{what}, {describe(key)}: {got[key]}, not {expected[key]}' for key in keys[:8]]
    if keys:
        lines.append(f'{len(keys)} differ; in all {got.total()}, not {expected.total()}')
    return lines if expected else [f'{what}: nothing ran']


def by_cpu(owners):
    counts = collections.Counter()
    for (_, cpu), count in owners.items():
        counts[cpu] += count
    return counts


def compare(case):
    """Returns the complaints."""
    kernel = {f'[{name}]': int(address, 16) for name, address in
              map(str.split, (case / 'kernel').read_text().splitlines())}
    blocks, owners = read_stream(case / 'stream.txt')
    known_crcs = {crc for image in {block[0] for block in blocks} if image[0] != '['
                  for crc in image_named(image).crcs.values()}
    agent = int((case / 'agent').read_text())
    tally, tally_owners = read_tally(case / 'tally', agent, known_crcs, kernel)
    counts = by_instruction(blocks, tally, kernel)
    by_place, names = collections.Counter(), {}
    for (image, address), count in counts.items():
        place = place_of(image, address, kernel)
        by_place[place] += count
        names[place] = f'{image} {address:#x}'
    complaints = differences('the tally', by_place, tally,
                             lambda place: names.get(place, f'{place[0]} {place[1]:#x}'))
    if (case / 'has_guesses').exists():
        complaints += differences('by CPU', by_cpu(owners), by_cpu(tally_owners))
        if (owners - tally_owners).total() > MOST_MISPLACED * owners.total():
            complaints += differences('by process and CPU', owners, tally_owners)
    else:
        complaints += differences('by process and CPU', owners, tally_owners)
    if (case / 'command').exists():
        command = (case / 'command').read_text().split()
        own = collections.Counter({address: count for (image, address), count in counts.items()
                                   if image == f'/bin/{command[0]}'})
        complaints += differences('user-mode QEMU', own, run_in_user_mode(command), hex)
    return complaints


for folder in map(pathlib.Path, sys.argv[2:]):
    found = compare(folder)
    print('not ok' if found else 'ok', '-', (folder / 'name').read_text().strip() + ': every count')
    for complaint in found:
        print('#', complaint)
