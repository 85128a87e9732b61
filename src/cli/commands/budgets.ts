import { type Command, Option } from "commander";
import { type BudgetUsage, LedgerError } from "../../ledger/contract.js";
import { formatQuantity } from "../../money/amount.js";
import { loadPolicy } from "../../policy/load.js";
import {
  addLedgerOptions,
  addListOptions,
  type LedgerFlags,
  observedOption,
  operatorOption,
  withLedger,
} from "../ledger-options.js";
import { cell, printList } from "../ledger-text.js";
import { print, printJson } from "../output.js";

interface AdjustFlags extends LedgerFlags {
  as: string;
  add?: string;
  reverse?: string;
  per?: string[];
  reason?: string;
  policy?: string;
}

function column(field: "spent" | "reserved" | "limit"): (usage: BudgetUsage) => string {
  const shown = (unit: string, count: number | null): string =>
    count === null ? "not known yet" : cell(formatQuantity(unit, count));
  return ({ lines }) => lines.map((line) => shown(line.unit, line[field])).join(", ");
}

function list(flags: LedgerFlags): Promise<void> {
  return withLedger(flags, async ({ budgets }) => {
    const found = await budgets().list({ tenant: flags.tenant, limit: flags.limit + 1 });
    printList(flags, found, "No call has drawn on a budget.", {
      budget: ({ name }) => cell(name),
      tenant: ({ tenant }) => cell(tenant),
      per: ({ per }) => cell(per),
      window: ({ window }) => cell(window),
      spent: column("spent"),
      reserved: column("reserved"),
      limit: column("limit"),
      used: ({ used }) => `${(used * 100).toFixed(1)}%`,
    });
  });
}

async function adjust(name: string, flags: AdjustFlags): Promise<void> {
  const { add, reverse, tenant, per, reason } = flags;
  if (!/^\s*[^-+\s]/.test(add ?? reverse ?? "")) {
    throw new Error('Give --add or --reverse an amount with no sign, such as "25.00 USD" or "3 calls".');
  }
  const policy = flags.policy === undefined ? undefined : await loadPolicy(flags.policy);
  await withLedger(flags, async ({ budgets }) => {
    const adjustment = { by: flags.as, amount: add ?? `-${reverse}`, tenant, per, reason };
    const usage = await budgets(() => policy)
      .adjust(name, adjustment)
      .catch((error: unknown) => {
        if (policy || !(error instanceof LedgerError && error.code === "not_found")) throw error;
        throw new Error(`${error.message} \`scopegate budgets\` lists them. To open a new one, give --policy.`);
      });
    if (flags.json) printJson(usage);
    else print(`${cell(usage.name)}${usage.per && ` for ${cell(usage.per)}`} now has ${column("spent")(usage)} spent.`);
  });
}

/** `scopegate budgets [list]|adjust` */
export function define(command: Command): void {
  addListOptions(
    command.command("list", { isDefault: true }).description("show what is spent and reserved (the default)"),
  )
    .addOption(observedOption())
    .action(list);

  addLedgerOptions(command.command("adjust <budget>").description("record a reversal or an opening balance"))
    .addOption(
      new Option("--add <amount>", 'count this as spent now, such as "800.00 EUR" or "3 calls"').conflicts("reverse"),
    )
    .option("--reverse <amount>", "give this much back")
    .option("--per <value>", "whose budget; once for each reference in its per", (value, earlier: string[] = []) => [
      ...earlier,
      value,
    ])
    .option("--tenant <tenant>", "the tenant, if principals have one")
    .option("--reason <text>", "why, for the log")
    .option("--policy <file>", "the policy, for a budget that nothing has drawn on yet")
    .addOption(operatorOption())
    .action(adjust);
}
