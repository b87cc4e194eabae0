#!/usr/bin/python3
"""Holds the call stacks that coretap found on the tracing board against the programs' source.

    stacks.py CORETAP CASE...

Each CASE is a folder with `stream.txt`, and `expected`: the least percentage of the program's
instructions that must have a whole stack, the program's name, and the check's name.
"""
import pathlib
import re
import subprocess
import sys

# Every stack that a program can have, with all but its own functions left out. A sample cannot show
# the frame of a function that has made a tail call.
WORK = '(work;(mix;)?)?'
STACKS = {
    'nested': rf'(main;)?(worker;((recurse;){{41}}|tail_caller;|signalled;(on_signal;)?'
              rf'|catcher;(jumper;)?|switcher;)?{WORK})?|coroutine;{WORK}'
              r'|(main;)?worker;(recurse;){1,40}',
    'exceptions': r'(main;(parse;){0,8})?',
    # Go preempts a goroutine by a signal, whose handler makes it call asyncPreempt. The scheduler,
    # from mcall or morestack on, has a stack of its own.
    'goroutines': r'((main;(consume;(work;)?)?|(produce|spin);(work;)?'
                  r'|visit;(descend;){0,9}(work;)?)?(asyncPreempt;)?|mcall;|morestack;)'
                  r'(sigtramp;)?',
}

# What may have been above the frames of a stack that starts with [unknown].
LOST_CALLERS = {
    'nested': [f'{outer}{inner}' for inner in ('', 'work;') for outer in
               ['', 'coroutine;', 'worker;signalled;', 'worker;catcher;'] +
               ['worker;' + 'recurse;' * depth for depth in range(42)]],
    'exceptions': ['main;'],
    'goroutines': ['', 'main;', 'main;consume;', 'spin;', 'visit;'],
}


def bare_name(frame):
    """Without C++'s mangling or Go's package. Go's wrappers of goroutines have none."""
    if re.fullmatch(r'runtime\.main|main\..*\.func\d+', frame):
        return ''
    match = re.match(r'_ZL5(parse)|(?:main\.|runtime\.)?(\w*)', frame)
    return match and (match[1] or match[2])


def own_frames(frames, pattern):
    own = set(re.findall(r'[A-Za-z_]+', pattern))
    return ''.join(f'{name};' for name in map(bare_name, frames) if name in own)


def check(coretap, case):
    least, program, name = (case / 'expected').read_text().strip().split(' ', 2)
    folded = subprocess.run([coretap, 'report', case / 'stream.txt', '--format', 'folded'],
                            check=True, capture_output=True, text=True).stdout
    total, whole, wrong = 0, 0, []
    for stack, count in (line.rsplit(' ', 1) for line in folded.splitlines()):
        frames = stack.split(';')
        total += int(count)
        own = own_frames(frames, STACKS[program])
        # After fork, the kernel may be unable to read the page that has the callers of main.
        is_whole = frames[0] != '[unknown]' or 'main' in frames
        whole += int(count) if is_whole else 0
        callers = [''] if is_whole else LOST_CALLERS[program]
        if not any(re.fullmatch(STACKS[program], outer + own) for outer in callers):
            wrong.append(stack)
    is_good = total and 100 * whole >= int(least) * total and not wrong
    print('ok' if is_good else 'not ok', '-', f'{name}: the stacks')
    print(f'# {100 * whole / max(total, 1):.1f}% are whole, and {least}% must be')
    for stack in wrong[:8]:
        print('# never ran:', stack)


for folder in map(pathlib.Path, sys.argv[2:]):
    check(sys.argv[1], folder)
