import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { doubtsAbout } from "../../src/evaluation/diff/diff.js";
import { folderWith } from "../support/folder.js";
import { mixedPair, narrowingPair } from "./generated-pairs.js";
import { laxerScene } from "./generated-scenes.js";
import { FILES } from "./generated-values.js";

const FIRST = Number(process.env.DIFF_FIRST ?? 0);
const PAIRS = Number(process.env.DIFF_PAIRS ?? 600);
const SEEDS = Array.from({ length: PAIRS }, (_, index) => FIRST + index);
const SCENES = 12;
/** These say where a policy is written, or matter only to the proxy, to pruning or in real time. diff.test.ts has them. */
const NOT_GENERATED = "$schema include file column mcp open payloads records timeout".split(" ");

const doubtsOf = ([before, after]) => doubtsAbout(before.policy, after.policy);

function keysIn(value, isKeyHolder, name = "") {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => [
    ...(isKeyHolder(name) ? [key] : []),
    ...keysIn(inner, isKeyHolder, key),
  ]);
}

test("no call is decided more laxly under a policy that is said to be no wider", { timeout: 600_000 }, async () => {
  const root = folderWith(FILES);
  const counts = { pairs: 0, noWider: 0, tried: 0, shownWider: 0 };
  const keys = new Set(NOT_GENERATED);
  for (const seed of SEEDS) {
    const pair = await mixedPair(seed, root);
    if (!pair) continue;
    const isNoWider = doubtsOf(pair).length === 0;
    // Some of the others are tried too, to show that these scenes can tell two policies apart.
    const isTried = isNoWider || seed % 4 === 0;
    const found = isTried ? await laxerScene(pair, root, String(seed), SCENES) : undefined;
    if (isNoWider) expect(found, JSON.stringify([seed, ...pair.map(({ document }) => document)])).toBeUndefined();
    for (const key of keysIn(pair[0].document, () => true)) keys.add(key);
    counts.pairs++;
    counts.noWider += Number(isNoWider);
    counts.tried += Number(isTried && !isNoWider);
    counts.shownWider += Number(found !== undefined);
  }
  if (process.env.DIFF_PAIRS) console.log(counts);
  expect(counts.noWider).toBeGreaterThan(PAIRS / 8);
  expect(counts.shownWider).toBeGreaterThan(counts.tried / 5);
  const schema = JSON.parse(readFileSync(new URL("../../policy.schema.json", import.meta.url), "utf8"));
  expect(keysIn(schema, (name) => name === "properties").filter((key) => !keys.has(key))).toEqual([]);
});

test("at least 95% of narrowings are found to be no wider", { timeout: 600_000 }, async () => {
  const root = folderWith(FILES);
  const doubted = [];
  let narrowings = 0;
  for (const seed of SEEDS) {
    const pair = await narrowingPair(seed, root);
    if (!pair) continue;
    narrowings++;
    const [first] = doubtsOf(pair);
    if (first) doubted.push(`${seed}: ${first.doubt.text}`);
  }
  if (process.env.DIFF_PAIRS) console.log(`${narrowings - doubted.length} of ${narrowings} narrowings`);
  expect(narrowings).toBeGreaterThan(PAIRS / 2);
  expect(doubted.length / narrowings, doubted.join("\n")).toBeLessThanOrEqual(0.05);
});
