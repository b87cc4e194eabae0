// Prints the call trees that Chrome DevTools' trace engine makes of a timeline, as JSON: for each
// thread its name and, for each path, the calls and their time in nanoseconds.
import fs from 'node:fs';
import { polyfillDOMRect } from '@paulirish/trace_engine/analyze-trace.mjs';
import * as Trace from '@paulirish/trace_engine/models/trace/trace.js';

polyfillDOMRect();
const model = Trace.TraceModel.Model.createWithAllHandlers();
await model.parse(JSON.parse(fs.readFileSync(process.argv[2])).traceEvents);

function addPaths(paths, nodes, above) {
  for (const { entry, children } of nodes) {
    const path = `${above}/${entry.name}`, sum = paths[path] ??= { calls: 0, ns: 0 };
    sum.calls++;
    sum.ns += Math.round(1000 * entry.dur);
    addPaths(paths, children, path);
  }
  return paths;
}

const threads = [...model.parsedTrace().data.Renderer.processes.values()]
  .flatMap(process => [...process.threads.entries()]);
console.log(JSON.stringify(Object.fromEntries(threads.map(
  ([tid, { name, tree }]) => [tid, { name, paths: addPaths({}, tree?.roots ?? [], '') }]))));
