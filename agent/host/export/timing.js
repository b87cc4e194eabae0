// Draws latency, time away and incidents. It follows page.js. The view's field `incident` has the
// numbers of the open incidents.

function drawHistogram(box, buckets, describe) {
  const chart = add(box, 'div', '', 'histogram'), axis = add(box, 'div', '', 'axis faint');
  const low = Math.log1p(buckets[0][0]), high = Math.log1p(buckets.at(-1)[1]);
  const partAt = value => (Math.log1p(value) - low) / (high - low);
  const peak = Math.max(...buckets.map(bucket => bucket[2]));

  for (const [start, end, calls] of buckets) {
    const bar = add(chart, 'div');

    bar.title = `${grouped(calls)} calls from ${describe(start)}`;
    place(bar, partAt(start), partAt(end) - partAt(start));
    bar.style.height = percent(Math.log1p(calls) / Math.log1p(peak));
  }
  for (const part of [0, 0.25, 0.5, 0.75, 1])
    add(axis, 'span', describe(Math.round(Math.expm1(low + part * (high - low)))));
}

function drawLatency(latency) {
  const box = add(byId('latency'), 'div'), line = add(box, 'p');
  const [unit, describe] = latency.max_ns === null
    ? ['instructions', count => `${grouped(count)} instructions`] : ['ns', duration];

  add(line, 'b', latency.name);
  line.append(`: ${grouped(latency.calls)} calls`);
  if (latency.cut) line.append(`, and ${grouped(latency.cut)} more that a gap cut`);
  if (latency.watched !== null && latency.watched < 0.9995)
    line.append(`; about ${(100 * latency.watched).toFixed(1)}% of all calls were watched`);
  if (latency.probed) line.append(`; probes timed ${grouped(latency.probed)}`);
  if (!latency.buckets.length) return;
  line.append(`; median ${describe(latency[`p50_${unit}`])}, 99% within ` +
    `${describe(latency[`p99_${unit}`])}, maximum ${describe(latency[`max_${unit}`])}`);
  drawHistogram(box, latency.buckets, describe);
}

function nameThread(incident, tid) {
  const threads = [incident, ...incident.threads, ...incident.meanwhile, incident.woken_by];

  return `thread ${tid} ${threads.find(thread => thread?.tid === tid)?.comm ?? ''}`;
}

// Time runs to the right. Each thread has its own rows, with callers above their callees.
function drawSpans(box, incident) {
  const chart = add(box, 'div', '', 'spans');
  const length = Math.max(...incident.spans.map(span => span[3]), incident.length, 1);
  const threads = new Set(incident.spans.map(span => span[0]));
  let top = 0;

  if (incident.truncated && incident.kept_from)
    place(add(chart, 'div', '', 'gap'), 0, incident.kept_from / length).title = 'No longer kept';
  for (const thread of threads) {
    const spans = incident.spans.filter(span => span[0] === thread);
    const depths = [...new Set(spans.map(span => span[1]))].sort((a, b) => a - b);

    if (threads.size > 1)
      place(add(chart, 'div', nameThread(incident, thread), 'faint'), 0, 1).style.top = `${top++ * ROW_PIXELS}px`;
    for (const [, depth, begin, end, name, isAway] of spans) {
      const bar = add(chart, 'div', (end - begin) / length < NARROWEST_NAMED ? '' : name);

      bar.title = `${name} in thread ${thread}` +
        (incident.duration_ns === null ? '' : `: ${duration(end - begin)}`);
      Object.assign(place(bar, begin / length, (end - begin) / length).style, {
        top: `${(top + depths.indexOf(depth)) * ROW_PIXELS}px`,
        background: isAway ? GROUP_COLOUR : colourOf(name),
      });
    }
    top += depths.length + 0.5;
  }
  chart.style.height = `${top * ROW_PIXELS}px`;
  if (incident.duration_ns !== null) addAxis(box, length, duration);
}

function drawIncidentLists(details, incident) {
  const columns = add(details, 'div', '', 'columns');
  const functions = add(add(columns, 'div'), 'table'), branches = add(add(columns, 'div'), 'table');

  addRow(functions, ['Instructions', 'number faint'], [], [incident.cycles ? 'Cycles' : '', 'number faint'],
    ['Function', 'faint']);
  addRow(branches, [], ['The last branches', 'faint']);
  for (const row of incident.functions.slice(0, 20)) {
    const usual = row.usual_instructions?.toFixed(1);
    addRow(functions, [grouped(row.instructions), 'number'],
      [usual ? `usually ${usual}` : '', 'number faint'], [incident.cycles ? grouped(row.cycles) : '', 'number'],
      [row.name, row.unusual ? 'bad' : '']);
  }
  for (const branch of incident.branches.slice(-12))
    addRow(branches, [branch.kind, 'number faint'],
      [`${branch.from_function} > ${branch.to_function ?? branch.to}`, branch.to_function ? '' : 'bad']);
}

function drawIncident(incident, i) {
  const details = add(byId('incidents'), 'details'), summary = add(details, 'summary');
  const away = Object.entries(incident.away).map(([why, ns]) => `${why} for ${duration(ns)}`);

  add(summary, 'b', `${i + 1}. ${incident.trigger} `);
  summary.append([incident.duration_ns !== null && duration(incident.duration_ns),
    incident.signal && `signal ${incident.signal}`, incident.unusual_call && `ran ${incident.unusual_call}`,
    ...away].filter(Boolean).join(', '));
  add(summary, 'span', ` thread ${incident.tid} ${incident.comm}`, 'faint');
  if (incident.truncated) add(summary, 'span', ' truncated', 'bad');
}

function describeTruncation({ kept_from: lost, duration_ns: length, gaps }) {
  if (gaps) return `Truncated: the trace has ${grouped(gaps)} ${gaps === 1 ? 'gap' : 'gaps'}. ` +
    'The timeline and the counts below lack what ran there.';
  return `Truncated: ${lost && length ? `the first ${duration(lost)} of ${duration(length)}` : 'the start'} ` +
    'was no longer kept. The timeline and the counts below cover only the rest.';
}

function describeStack({ stack, stack_is_whole: isWhole }) {
  return [...(isWhole ? [] : ['...']), ...stack].join(' > ');
}

function drawThreads(details, incident) {
  const turns = incident.meanwhile.map(({ tid, ns }) => `${nameThread(incident, tid)} for ${duration(ns)}`);
  const waker = incident.woken_by;

  if (turns.length) add(details, 'p', `Meanwhile its CPU ran ${turns.join(', ')}`);
  if (waker) add(details, 'p', `Woken by ${waker.tid ? nameThread(incident, waker.tid) : 'an interrupt'}`);
  for (const thread of incident.threads) {
    const line = add(details, 'p');

    add(line, 'b', `${nameThread(incident, thread.tid)}: `);
    line.append(describeStack(thread));
    if (thread.calls.length) add(line, 'span', `; its last calls: ${thread.calls.join(', ')}`, 'faint');
  }
}

function fillIncident(details, i) {
  const incident = data.incidents[i];

  if (incident.truncated) add(details, 'p', describeTruncation(incident), 'bad');
  add(details, 'p', describeStack(incident));
  drawThreads(details, incident);
  if (incident.spans?.length) drawSpans(details, incident);
  drawIncidentLists(details, incident);
}

for (const id of ['latency', 'incidents', 'away']) byId(id).parentNode.hidden = !data[id].length;
data.latency.forEach(drawLatency);
data.incidents.forEach(drawIncident);
bindDetails(byId('incidents'), 'incident', [1], fillIncident);
for (const row of data.away)
  addRow(byId('away'), [duration(row.ns), 'number'], [row.reason, 'number faint'], [row.function]);
if (view.get('incident') && !view.get('zoom')) byId('incidents').querySelector('[open]')?.scrollIntoView();
