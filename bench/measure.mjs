import { closeSync, fsyncSync, mkdtempSync, openSync, rmSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Runs each contender once to warm up and then once a round, in an order that rotates, and gives their medians. */
export async function interleave(contenders, rounds = 7) {
  const names = Object.keys(contenders);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = -1; round < rounds; round++) {
    for (let turn = 0; turn < names.length; turn++) {
      const name = names[(round + 1 + turn) % names.length];
      const sample = await contenders[name]();
      if (round >= 0) samples[name].push(sample);
    }
  }
  return Object.fromEntries(names.map((name) => [name, median(samples[name])]));
}

/** How many milliseconds some work takes. */
export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Makes `count` calls from this many callers at once, and gives the microseconds for each. */
export async function microsPerCall(count, callers, call) {
  let next = 0;
  const caller = async () => {
    while (next < count) await call(next++);
  };
  return ((await timed(() => Promise.all(Array.from({ length: callers }, caller)))) * 1000) / count;
}

/** Seeded numbers from 0 up to a limit. */
export function seeded(seed) {
  let state = seed;
  return (limit) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % limit;
  };
}

let scratch;

/** A folder that goes when the process ends. */
export function scratchFolder() {
  if (!scratch) {
    scratch = mkdtempSync(join(tmpdir(), "scopegate-bench-"));
    process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
  }
  return mkdtempSync(join(scratch, "run-"));
}

/** The microseconds that the disk takes to make one page durable. Every ratio with a ledger in it depends on this. */
export function syncMicros() {
  const file = openSync(join(scratchFolder(), "page"), "w");
  const samples = Array.from({ length: 501 }, (_, index) => {
    const start = performance.now();
    writeSync(file, Buffer.alloc(4096, index), 0, 4096, 0);
    fsyncSync(file);
    return (performance.now() - start) * 1000;
  });
  closeSync(file);
  return median(samples);
}

/** Hands a row to the runner. With `atLeast` or `atMost`, its ratio has a target. */
export function report(row) {
  const met = row.atLeast === undefined ? row.atMost && row.ratio <= row.atMost : row.ratio >= row.atLeast;
  process.stdout.write(`${JSON.stringify({ ...row, met })}\n`);
}

/** Reports how many times faster than a peer ScopeGate is. Figures are times, so less is better. */
export function reportFaster(what, unit, figures, peer, atLeast) {
  report({ what, unit, figures, ratio: figures[peer] / figures.scopegate, of: `faster than ${peer}`, atLeast });
}

/** Reports how many times the first figure the second is. */
export function reportMultiple(what, unit, figures, atMost) {
  const [[base, first], [, second]] = Object.entries(figures);
  report({ what, unit, figures, ratio: second / first, of: `that of ${base}`, atMost });
}

/** Reports the times through each way in, at a usual size and at ten times that. */
export function reportWays(what, unit, usual, large) {
  const ways = Object.keys(usual);
  report({
    what,
    unit,
    figures: Object.fromEntries(
      ways.flatMap((way) => [
        [way, usual[way]],
        [`${way} at 10×`, large[way]],
      ]),
    ),
    ratio: Math.max(...ways.map((way) => large[way] / usual[way])),
    of: "the time at ten times the size, for the way in that grows most",
  });
}
