import type { Finding } from "../decision/decision.js";
import { isAbsent } from "../json/value.js";
import type { GatedCall } from "../ledger/call.js";
import type { SecretKey } from "../ledger/secret-key.js";
import type { ToolLookup, ToolPolicy } from "../policy/model.js";
import type { Caller } from "./caller.js";
import type { Engine } from "./engine.js";
import type { Rules } from "./rules.js";

/** The turns that a call has noted, by id. */
export type Turns = Map<string, NonNullable<ReturnType<GatedCall["turns"]["get"]>>>;

const NO_TURNS: Turns = new Map();
/** The denials that a bound can cause, and that may pass once another write has ended. */
const OUT_OF_BOUNDS = new Set(["out_of_range", "invalid_amount", "over_ceiling"]);

/** A host may find one record under several spellings. Two records that share a turn lose only time. */
function looseSpelling(key: unknown): string {
  const text =
    typeof key === "object"
      ? JSON.stringify(key, (_, part) => (typeof part === "bigint" ? String(part) : part))
      : String(key);
  return text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .replace(/(?<!\d)0+(?=\d)/g, "")
    .trim();
}

/** A lookup's key may be a secret, which the name of its turn must not let anyone guess. */
function needsKeyedName({ policy, secrets }: Rules, lookup: string): boolean {
  const mayBeSecret = ({ name, cases }: ToolPolicy): boolean =>
    secrets.isIn(name) && cases.some(({ lookups }) => lookups.some(({ name }) => name === lookup));
  return secrets.isInAnyTool && [...policy.tools.values()].some(mayBeSecret);
}

/** Notes which write to a record ended last, before its lookup is read. False when the ledger cannot say. */
export async function noteTurn(
  engine: Engine,
  rules: Rules,
  { tenant }: Caller,
  turns: Turns,
  { lookup, key }: { lookup: ToolLookup; key: unknown },
): Promise<boolean> {
  if (isAbsent(key)) return true;
  const { ledger } = engine;
  try {
    const nameUnder = (secretKey?: SecretKey): string =>
      ledger.namespace.turn(tenant, lookup.name, looseSpelling(key), secretKey);
    const [plain, keyed] = [nameUnder(), nameUnder(ledger.secretKeyIfAny())];
    const own = needsKeyedName(rules, lookup.name) ? keyed : plain;
    // A write from before the policy gained or lost a secret has the turn under its other name.
    const note = async (id: string): Promise<unknown> =>
      turns.set(id, { lastEnded: (await ledger.turn(id)).lastEnded, at: lookup.at, isOwn: id === own });
    await Promise.all([...new Set([plain, keyed])].map(note));
    return true;
  } catch (error) {
    engine.emit({ type: "error", error });
    return false;
  }
}

/** The turns that a call must wait for. One that is denied for another cause has no need to. */
export function turnsOf(turns: Turns | undefined, denial: Finding | undefined): Turns {
  return turns && (!denial || OUT_OF_BOUNDS.has(denial.decision.code)) ? turns : NO_TURNS;
}
