import type { Retention } from "../../policy/model.js";
import { META_BY_ID } from "./lookups.js";
import type { Store } from "./store.js";
import { META } from "./tables.js";
import type { WorkingSet } from "./working-set.js";

const RETENTION = "retention";

/** Notes the retention of a gate that enforces, for the other gates on the ledger. */
export function noteRetention(set: WorkingSet, retention: Retention): void {
  const noted = set.get(META_BY_ID, RETENTION)?.value;
  const { stated } = JSON.parse(noted ?? "{}") as Partial<Retention>;
  const value = JSON.stringify({ ...retention, stated: { ...stated, ...retention.stated } });
  // Tenants share this row, so writing it would make gates that start together wait for one another.
  if (noted !== value) set.add(META, { id: RETENTION, value });
}

/** The retention that was last noted. A ledger that was only ever observed has none. */
export async function notedRetention(store: Store): Promise<Retention | undefined> {
  const [row] = await store.read<{ value: string }>("SELECT value FROM scopegate_meta WHERE id = ?", [RETENTION]);
  return row && (JSON.parse(row.value) as Retention);
}

/** A policy's retention, with each of its defaults raised to what a policy on this ledger last stated. */
export async function yielding<Given extends Partial<Retention>>(store: Store, retention: Given): Promise<Given> {
  if (!retention.stated) return retention;
  const stated = Object.entries((await notedRetention(store))?.stated ?? {});
  const longer = stated.filter(([name, ms]) => ms > (retention[name as "recordsMs"] ?? Infinity));
  return { ...retention, ...Object.fromEntries(longer), ...retention.stated };
}
