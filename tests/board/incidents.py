#!/usr/bin/python3
"""Checks the recordings that guests leave as stories, against guest/control.c and mishap.c.

    incidents.py CORETAP story-NAME.ctap...

A story may have a number from the board's tally beside it, in story-NAME.tally.
"""
import json
import pathlib
import subprocess
import sys


def hottest(incident):
    return max(incident['functions'], key=lambda function: function['instructions'])['name']


def late(report):
    """The one slow step is caught, with the function that made it slow"""
    latency, = report['latency']
    slow = [incident for incident in report['incidents'] if hottest(incident) == 'recalibrate']
    # recalibrate() runs 40,000 turns of 8 to 12 instructions, each of a nanosecond.
    return len(slow) == 1 and 320000 < slow[0]['duration_ns'] and latency['calls'] > 9000 and \
        latency['p50_ns'] < 2000


def crash(report):
    """A wild call gives its last function and its target, at the default budget"""
    incident, = report['incidents']
    last = json.dumps(incident['branches'][-1])
    return 'control_step' in last and '0xdeadbee0' in last and report['coverage'] < 0.15


def request(report):
    """A request between bursts gives what has just run"""
    incident, = report['incidents']
    ran = {function['name']: function['instructions'] for function in incident['functions']}
    return ran.get('gamma', 0) == report['tally'] and \
        incident['instructions'] > report['instructions']


def cycles(report):
    """A loop takes the board's one cycle for each instruction"""
    alpha = next(function for function in report['functions'] if function['name'] == 'alpha')
    return 0.97 < alpha['cycles'] / alpha['instructions'] < 1.03


def idle(report):
    """An interrupt that ends 20 ms of idle time takes no longer than any other"""
    latency, = report['latency']
    return latency['calls'] >= 5 and latency['max_ns'] < 200000


def untimed(report):
    """With the timestamp generator off, a trigger goes by cycles, and no time is made up"""
    triggers = {incident['trigger'] for incident in report['incidents']}
    return triggers == {'beta>5us'} and report['loss']['untimed_calls'] == 8 and \
        not any(incident.get('duration_ns') for incident in report['incidents'])


def saved(report):
    """A --tee file keeps the timestamps' rate"""
    latency, = report['latency']
    return latency['calls'] == 200 and 3800 < latency['p50_ns'] < 4200


def fault(report):
    """A crash is one incident, which has its signal and ends at the fault"""
    incidents = report['incidents']
    return len(incidents) == 1 and incidents[0]['signal'] == 11 and \
        incidents[0]['stack'][-2:] == ['fault', 'spoil'] and \
        incidents[0]['branches'][-1]['to_function'] == 'spoil'


def quiet(report):
    """There is no incident"""
    return not report.get('incidents')


def requests(report):
    """Each of ten slow requests in 6,000 is caught, with its cause"""
    latency, = report['latency']
    causes = ['sleep' if incident['away'].get('system call', 0) > 1e6 else
              incident['functions'] and hottest(incident) for incident in report['incidents']]
    return causes == ['reindex', 'sleep'] * 5 and latency['calls'] > 5900 and \
        all(incident['away_ns'] <= incident['duration_ns'] for incident in report['incidents'])


def is_unpaused(incident):
    """The kernel's threads really preempt some calls, and what ran in a gap is an estimate."""
    preempted = incident['away_ns'] if incident['meanwhile'] else 0
    low, high = (540000, 660000) if incident['gaps'] else (598000, 630000)
    return low < incident['duration_ns'] - preempted < high


def unpaused(report):
    """A slow call's time has none of coretap's own: 600,834 instructions take 601 us"""
    calls = [incident for incident in report['incidents'] if hottest(incident) == 'reindex']
    longest = max(incident['duration_ns'] for incident in report['incidents'])
    return len(calls) == 5 and all(map(is_unpaused, calls)) and \
        report['latency'][0]['max_ns'] == longest


def surge(report):
    """The one request that rebuilds is the one incident"""
    return [any(function['name'] == 'rebuild' for function in incident['functions'])
            for incident in report['incidents']] == [True]


def doze(report):
    """A call that began in the trace, and whose return only a probe saw, has its time and stack"""
    latency, = report['latency']
    return latency['calls'] == latency['probed'] == 1 and \
        [(incident['stack'][-2:], round(incident['duration_ns'] / 1e6))
         for incident in report['incidents']] == [(['main', 'doze'], 150)]


def naps(report):
    """A sleep of 1 ms has the timer's slack of 50 us, and no wait for coretap"""
    latency, = report['latency']
    return latency['calls'] == 300 and 1000000 < latency['p50_ns'] <= latency['p99_ns'] < 1200000


def asleep(report):
    """300 sleeps of 1 ms are 0.3 s away, however long coretap held the program"""
    sleeps, = (away for away in report['away'] if away['function'] == 'clock_nanosleep')
    return sleeps['count'] == 300 and 300e6 <= sleeps['ns'] < 360e6


def overflow(report):
    """A stack overflow has the function that began the recursion"""
    incident, = report['incidents']
    return incident['signal'] == 11 and 'parse' in incident['stack']


def watched(report):
    """Of 6,000 calls, the true share is stated; or none, if some were missed"""
    latency, = report['latency']
    if latency['watched'] is None:
        return latency['calls'] < 6000
    return abs(latency['watched'] - latency['calls'] / 6000) < 0.01


def library(report):
    """A busy command's calls into a library are watched from the first"""
    latency, = report['latency']
    return latency['calls'] == 5 and latency['watched'] == 1


def inversion(report):
    """Each inversion says who had the CPU, and who had the lock"""
    parts = [(incident['comm'], incident['meanwhile'][0]['comm'], incident['woken_by']['comm'])
             for incident in report['incidents']]
    return parts == [('control', 'video', 'logger')] * 3


def woken(report):
    """A thread that wakes behind a real-time one is an incident each time, and names that one"""
    return [incident['comm'] for incident in report['incidents']
            if incident['meanwhile'][0]['comm'] == 'video'] == ['workload'] * 3


def hang(report):
    """Each thread of a deadlock has a stack of its own"""
    incident, = report['incidents']
    owners = [[name for name in thread['stack'] if name in ('deadlock', 'withdraw')]
              for thread in incident['threads']]
    return sorted(owners) == [['deadlock'], ['withdraw']]


def recursion(report):
    """Each level counts once, and the deepest descent is the worst incident"""
    latency, = report['latency']
    depths = [function['calls'] for incident in report['incidents']
              for function in incident['functions'] if function['name'] == 'descend']
    return latency['calls'] == 8000 and not latency['cut'] and max(depths) == 3000


def kernel(report):
    """The kernel's own interrupt entry is timed, and no sleep is put down to a section's label"""
    latency, = report['latency']
    return latency['calls'] >= 5 and '__sched_text_start' not in json.dumps(report)


for path in map(pathlib.Path, sys.argv[2:]):
    check = globals()[path.stem.split('-')[1]]
    found = json.loads(subprocess.run([sys.argv[1], 'report', path, '--format', 'json'],
                                      check=True, capture_output=True).stdout)
    if path.with_suffix('.tally').exists():
        found['tally'] = int(path.with_suffix('.tally').read_text())
    print('ok' if check(found) else 'not ok', '-', f'{check.__doc__} ({path.stem})')
