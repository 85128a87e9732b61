import type { Policy } from "../../policy/model.js";
import { type Freeze, type FreezeOrder, type Freezes, LedgerError, type Log } from "../contract.js";
import { appendRecord, NOBODY } from "../rules/chain.js";
import { FREEZES, freezesIn, needFreezes } from "../rules/freeze.js";
import { NO_LOCK } from "../storage/batcher.js";
import { META } from "../storage/tables.js";
import { label } from "../storage/text.js";
import { CHECK } from "./inputs.js";
import { type Access, operatorFor, operatorOf, optionalText } from "./query.js";

type Reach = Pick<Freeze, "tenant" | "tool">;

/** What a freeze covers, in words. */
export function reachText({ tenant, tool }: Reach): string {
  const what = tool === null ? "every write" : `the tool ${JSON.stringify(tool)}`;
  return `${what} in ${tenant === null ? "every tenant" : `the tenant ${JSON.stringify(tenant)}`}`;
}

/** A misspelled name would freeze nothing. The log knows the tools of other policies on the same ledger. */
export async function requireKnownTool(order: FreezeOrder, policy: Policy, log: Log): Promise<void> {
  const { tenants } = operatorOf(order);
  const tool = optionalText(order, "tool");
  if (!tool || policy.tools.has(tool)) return;
  if ((await log.search({ kind: "decision", tool, tenants, limit: 1 })).records.length > 0) return;
  throw new LedgerError(
    "invalid",
    `Nothing was frozen: neither the policy nor the log has a tool ${JSON.stringify(tool)}.`,
  );
}

/** Stops writes and lets them go on. Each freeze stands alone, so lifting one never lifts another. */
export function freezesOf({ batcher }: Access): Freezes {
  /** `change` gets the order as a freeze, and the freeze in force with the same reach. */
  async function order(
    kind: "frozen" | "unfrozen",
    given: FreezeOrder,
    change: (ordered: Freeze, same: Freeze | undefined) => Freeze,
  ): Promise<Freeze> {
    CHECK.freeze(given);
    const [tenant, tool, reason] = [
      optionalText(given, "tenant"),
      optionalText(given, "tool"),
      optionalText(given, "reason"),
    ];
    const by = operatorFor(given, tenant);
    if (tool === "") throw new LedgerError("invalid", "The tool's name is empty. Leave it out to cover every tool.");
    return batcher.run({
      lock: FREEZES,
      need: needFreezes,
      apply(set) {
        const freezes = freezesIn(set);
        const same = freezes.find((freeze) => freeze.tenant === tenant && freeze.tool === tool);
        const freeze = change({ tenant, tool, by, at: set.now, reason }, same);
        const kept = freezes.filter((other) => other !== same);
        set.add(META, { id: FREEZES, value: JSON.stringify(kind === "frozen" ? [...kept, freeze] : kept) });
        const message = label(`${kind === "frozen" ? "Froze" : "Unfroze"} ${reachText(freeze)}.`);
        const args = JSON.stringify({ tenant, tool, reason });
        appendRecord(set, kind, { ...NOBODY, tenant: tenant ?? "", tool: tool ?? "" }, { operator: by, message, args });
        return freeze;
      },
    });
  }

  return {
    freeze: (given) => order("frozen", given, (ordered) => ordered),
    unfreeze: (given) =>
      order("unfrozen", given, (ordered, same) => {
        if (same) return same;
        throw new LedgerError("wrong_state", `There is no freeze on exactly ${reachText(ordered)}.`);
      }),
    async freezes(filter = {}) {
      CHECK.freezeList(filter);
      const { tenants } = filter;
      return batcher.run({
        lock: NO_LOCK,
        need: needFreezes,
        apply: (set) =>
          structuredClone(
            freezesIn(set).filter(({ tenant }) => tenant === null || tenants?.includes(tenant) !== false),
          ),
      });
    },
  };
}
