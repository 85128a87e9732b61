// Which references account for the values that were seen in one place.
import { MIN_RUNS, Tally } from "./tally.js";

/** Values that had the same sources. `key` has them all, and `references` those that a rule may use. */
export interface Origin {
  key: string;
  references: string[];
  count: number;
}

/** A reference, and the others that hold nearly the same values. A few attacks could have put any of them first. */
export interface Source {
  reference: string;
  count: number;
  rivals: { reference: string; shared: number }[];
}

const MAX_SOURCES = 3;
/** The share of a reference's values that a rival may lack. */
const RIVAL_SLACK = 0.25;

/** Reads a tally whose keys are references with spaces between. */
export function originsIn(sources: Tally, isUsable: (reference: string) => boolean): Origin[] {
  return sources
    .ranked()
    .map(([key, count]) => ({ key, references: key.split(" ").filter((it) => it && isUsable(it)), count }));
}

/** The origins that one of these references holds. */
export function heldBy(origins: readonly Origin[], references: readonly string[]): Origin[] {
  return origins.filter((origin) => origin.references.some((it) => references.includes(it)));
}

/** How many values these are. */
export function totalOf(origins: readonly Origin[]): number {
  return origins.reduce((sum, { count }) => sum + count, 0);
}

/** The commonest first. Of two that hold as much, the host's context comes first, as it does in each key. */
export function rankedReferences(origins: readonly Origin[]): [reference: string, count: number][] {
  const tally = new Tally();
  for (const { references, count } of origins) for (const reference of references) tally.add(reference, count);
  return tally.ranked();
}

/** The few references that between them hold most of the values. `first` leads if it holds any. */
export function coverOf(origins: readonly Origin[], first = ""): Source[] {
  const cover: Source[] = [];
  let left = origins;
  while (cover.length < MAX_SOURCES) {
    const ranked = rankedReferences(left);
    const [reference, count] = ranked.find(([it]) => it === first) ?? ranked[0] ?? ["", 0];
    if (count === 0) break;
    const isNear = (shared: number): boolean =>
      shared * 2 > count && count - shared < Math.max(MIN_RUNS, count * RIVAL_SLACK);
    const rivals = rankedReferences(heldBy(left, [reference])).flatMap(([other, shared]) =>
      other !== reference && isNear(shared) ? { reference: other, shared } : [],
    );
    cover.push({ reference, count, rivals });
    left = left.filter(({ references }) => !references.includes(reference));
  }
  return cover;
}
