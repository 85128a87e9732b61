import { type Command, Option } from "commander";
import type { CallRecord } from "../../ledger/contract.js";
import {
  addLedgerOptions,
  addListOptions,
  filterOf,
  type LedgerFlags,
  observedOption,
  operatorOption,
  withLedger,
} from "../ledger-options.js";
import { cell, moneyText, printList, timeText, whoText } from "../ledger-text.js";
import { print, printJson } from "../output.js";

const CONSEQUENCES = {
  done: "is recorded as done. Its budget is spent.",
  no_effect: "is recorded as having had no effect. What it had reserved is free again.",
};
// A repeatable call runs again whatever became of it.
const RETRIES = { done: " A retry in its request runs nothing.", no_effect: " A retry can run, under a new key." };

/** `scopegate calls list|resolve` */
export function define(command: Command): void {
  addListOptions(command.command("list").description("list calls with side effects, newest first"))
    .addOption(new Option("--status <status>", "which calls").choices(["running", "done", "no_effect", "unknown"]))
    .addOption(observedOption())
    .action((flags: LedgerFlags & { status?: CallRecord["status"] }) =>
      withLedger(flags, async ({ calls }) => {
        const found = await calls.list(filterOf(flags));
        printList(flags, found, flags.status ? `No call is ${flags.status}.` : "There are no calls.", {
          call: ({ id }) => id,
          status: ({ status }) => status,
          admitted: ({ admittedAt }) => timeText(admittedAt),
          principal: whoText,
          tool: ({ tool }) => cell(tool),
          money: ({ money }) => moneyText(money),
          "idempotency key": ({ idempotencyKey }) => idempotencyKey,
          arguments: ({ args }) => cell(args),
        });
      }),
    );

  addLedgerOptions(command.command("resolve <id>").description("say what became of a call whose outcome is unknown"))
    .addOption(
      new Option("--outcome <outcome>", "what the provider's records show")
        .choices(Object.keys(CONSEQUENCES))
        .makeOptionMandatory(),
    )
    .addOption(operatorOption())
    .addOption(observedOption())
    .action((id: string, flags: LedgerFlags & { as: string; outcome: keyof typeof CONSEQUENCES }) =>
      withLedger(flags, async ({ calls }) => {
        const call = await calls.resolve(id, { by: flags.as, outcome: flags.outcome });
        if (flags.json) printJson(call);
        else print(`${call.id} ${CONSEQUENCES[flags.outcome]}${call.effect === "once" ? RETRIES[flags.outcome] : ""}`);
      }),
    );
}
