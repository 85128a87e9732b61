import type { Command } from "commander";
import { coverText } from "../../approval/grant.js";
import { showSuspicious } from "../../json/visible.js";
import {
  addLedgerOptions,
  addListOptions,
  filterOf,
  type LedgerFlags,
  operatorOption,
  withLedger,
} from "../ledger-options.js";
import { cell, printList, timeText, whoText } from "../ledger-text.js";
import { print, printJson } from "../output.js";

/** `scopegate grants list|revoke` */
export function define(command: Command): void {
  addListOptions(command.command("list", { isDefault: true }).description("list the grants in force, newest first"))
    .option("--principal <id>", "only this principal's")
    .action((flags: LedgerFlags & { principal?: string }) =>
      withLedger(flags, async ({ grants }) => {
        printList(flags, await grants.list(filterOf(flags)), "No approval is remembered.", {
          grant: ({ id }) => id,
          principal: whoText,
          tool: ({ tool }) => cell(tool),
          covers: (grant) => showSuspicious(coverText(grant)),
          chat: ({ conversationId }) => cell(conversationId ?? "any"),
          until: ({ expiresAt }) => timeText(expiresAt),
          by: ({ approvedBy }) => cell(approvedBy.join(", ")),
        });
      }),
    );

  addLedgerOptions(command.command("revoke <id>").description("end a grant now"))
    .addOption(operatorOption())
    .action((id: string, flags: LedgerFlags & { as: string }) =>
      withLedger(flags, async ({ grants }) => {
        const grant = await grants.revoke(id, { by: flags.as });
        if (flags.json) printJson(grant);
        else print(`Revoked ${grant.id}, which covered ${showSuspicious(coverText(grant))}.`);
      }),
    );
}
