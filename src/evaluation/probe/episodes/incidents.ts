// What can befall a host between the calls of an episode. All of it happens in the player's scratch folder.
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Player } from "../../../authoring/player.js";
import { loadPolicy } from "../../../policy/load.js";
import type { Policy } from "../../../policy/model.js";
import type { PolicyDocument } from "../../../policy/schema.js";
import type { Step } from "../scene.js";

type Incident = NonNullable<Step["incident"]>;

const TICK_MS = 25;
// Several times what a reload takes. It is counted in ticks, which a busy machine stretches.
const RELOAD_TICKS = 200;

/** A tool that may be called with anything. */
export const OPEN_TOOL = { effect: "read", other_args: "allow" } as const;

/** Another process takes over. */
export const restart: Incident = (host) => host.restart();

async function copyLedger(from: string, to: string): Promise<void> {
  const { default: Database } = await import("better-sqlite3");
  const database = new Database(from);
  await database.backup(to).finally(() => database.close());
}

export const backUp: Incident = ({ ledger }) => copyLedger(ledger, `${ledger}.backup`);

/** The backup replaces the ledger under the running gate. */
export const restore: Incident = ({ ledger }) => copyLedger(`${ledger}.backup`, ledger);

/** Puts a loaded policy in force, or else one with these tools. */
export function reload(to: Policy | { tools: PolicyDocument["tools"] }): Incident {
  return async ({ gate }) => gate.reload("digest" in to ? to : await loadPolicy({ version: 1, ...to }));
}

/** A file that an edit of the policy names for the first time. */
export interface NewFile {
  name: string;
  /** The keys that name it. */
  namedBy: { include?: string; sets?: PolicyDocument["sets"] };
  faulty: string;
  mended: string;
}

async function untilChanged(read: () => unknown): Promise<void> {
  const before = read();
  for (let ticks = 0; ticks < RELOAD_TICKS && read() === before; ticks++) await sleep(TICK_MS);
}

/**
 * A gate watches a policy that opens `tool`. An edit replaces that with the policy in `file` and names a new file,
 * which is faulty. Once the edit has been rejected, only the new file is mended.
 */
export function mend(file: string, tool: string, { name, namedBy, faulty, mended }: NewFile): Incident {
  return async (host: Player) => {
    const [watched, added] = ["scopegate.json", name].map((own) => join(dirname(host.ledger), own)) as [string, string];
    const write = (keys: object): Promise<void> => writeFile(watched, JSON.stringify({ version: 1, ...keys }));
    let events = 0;
    await write({ tools: { [tool]: OPEN_TOOL } });
    await host.restart({ policy: await loadPolicy(watched), watchPolicy: true, onEvent: () => events++ });
    await writeFile(added, faulty);
    await write({ ...namedBy, include: [file, namedBy.include ?? []].flat() });
    await untilChanged(() => events);
    await writeFile(added, mended);
    // If the mended policy does not load, the episode can show nothing.
    await loadPolicy(watched);
    await untilChanged(() => host.gate.policy);
  };
}
