// Pairs of generated policies that differ in a few of the choices that made them.
import { Random } from "../../src/evaluation/probe/random.js";
import { loadPolicy } from "../../src/index.js";
import { generatedPolicy } from "./generated-policy.js";

/** Keys that act on each other would seldom meet by chance. So most pairs have some for certain, and differ in those. */
const THEMES = [
  { varies: /./ },
  { varies: /./ },
  { has: / (approval|hold)$/, varies: /approval/ },
  { has: /pays/, varies: /budget|payee|currencies|effect|writes/ },
  { has: / holds$/, varies: / v |effect|writes|approval/ },
  { has: /sidestep/, varies: / v / },
];

/**
 * `climb` takes a rung of a ladder that goes from lax to strict, and `pick` takes one of several shapes. `move` is given
 * the name of each choice, and says how many rungs to go up, or whether to pick anew.
 */
function choicesOf(seed, has, move, prefix = "") {
  const draw = (name) => new Random(`${seed} ${name}`).fraction();
  // Two tools have one shape and mostly the same rungs, so that they may come to have the same rule.
  const shared = (name) => name.replace("twin ", "use ");
  const shape = (name) => draw(move(`pick ${prefix}${name}`) ? `other ${prefix}${name}` : shared(prefix + name));
  return {
    pick: (name, all) => all[Math.floor(shape(name) * all.length)],
    sometimes: (name, odds, make) =>
      odds > 0 && (has?.test(prefix + name) || shape(name) < odds) ? make() : undefined,
    climb(name, ladder) {
      if (ladder.length === 1) return ladder[0];
      const own = `climb ${prefix}${name}`;
      const rung = Math.floor(draw(draw(`alike ${own}`) < 0.85 ? shared(own) : own) ** 1.5 * ladder.length);
      return ladder[Math.max(0, Math.min(ladder.length - 1, rung + move(own)))];
    },
    within: (name) => choicesOf(seed, has, move, `${prefix}${name} `),
  };
}

async function loaded(pair) {
  if (JSON.stringify(pair[0].document) === JSON.stringify(pair[1].document)) return undefined;
  return Promise.all(pair.map(async (made) => ({ ...made, policy: await loadPolicy(made.document) })));
}

/** A policy, and one with up to three choices changed in either direction. Undefined if they come out the same. */
export function mixedPair(number, root) {
  const random = new Random(`mixed ${number}`);
  const { has, varies } = random.pick(THEMES);
  const policyWith = (move) => generatedPolicy(choicesOf(`mixed ${number}`, has, move), root);
  const names = [];
  const before = policyWith((name) => {
    if (varies.test(name)) names.push(name);
    return 0;
  });
  const moves = new Map(Array.from({ length: random.between(1, 3) }, () => [random.pick(names), random.pick([1, -1])]));
  return loaded([before, policyWith((name) => moves.get(name) ?? 0)]);
}

/** A policy, and one in which a fifth of the ladders have been climbed. Undefined if that is no narrowing. */
export function narrowingPair(number, root) {
  const seed = `narrowing ${number}`;
  const climbs = (name) => Number(name.startsWith("climb") && new Random(`${seed} moves ${name}`).chance(0.2));
  const pair = [() => 0, climbs].map((move) => generatedPolicy(choicesOf(seed, undefined, move), root));
  // What a case gives up falls to a last case for all other calls.
  return pair[0].hasRest ? undefined : loaded(pair);
}
