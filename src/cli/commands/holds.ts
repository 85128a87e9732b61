import { type Command, Option } from "commander";
import type { HoldStatus } from "../../approval/answer.js";
import { coverText } from "../../approval/grant.js";
import { evidenceSections } from "../../approval/hold-text.js";
import { needsText } from "../../approval/quorum.js";
import { maskingNotes } from "../../gate/rejection-notes.js";
import { showSuspicious } from "../../json/visible.js";
import type { Hold } from "../../ledger/contract.js";
import { windowText as durationText } from "../../money/window.js";
import {
  addLedgerOptions,
  addListOptions,
  filterOf,
  type LedgerFlags,
  operatorOption,
  withLedger,
} from "../ledger-options.js";
import { cell, moneyText, printList, timeText, whoText } from "../ledger-text.js";
import { duration } from "../option-values.js";
import { paint, print, printJson } from "../output.js";

const STATUSES = ["pending", "approved", "rejected", "used", "expired", "all"] as const;

interface AnswerFlags extends LedgerFlags {
  as: string;
  role?: string[];
  expect?: HoldStatus;
  note?: string;
  remember?: boolean;
}

function addOperatorOptions(command: Command): Command {
  const addRole = (role: string, earlier: string[] = []): string[] => [...earlier, role];
  return addLedgerOptions(command)
    .addOption(operatorOption())
    .option("--role <role>", "a role of yours (repeatable)", addRole);
}

function printArguments(title: string, args: string | null): void {
  print(`\n${paint("dim", title)}`);
  const text = args === null ? "(erased)" : JSON.stringify(JSON.parse(args), null, 2);
  for (const line of text.split("\n")) print(`  ${showSuspicious(line)}`);
}

function printHold(hold: Hold): void {
  const isOpen = hold.status === "pending" || hold.status === "approved";
  const fields: [string, string | null][] = [
    ["hold", hold.id],
    ["status", isOpen ? `${hold.status}, until ${timeText(hold.expiresAt)}` : hold.status],
    [
      "needs",
      hold.status === "pending" && hold.approval.some(({ role, count }) => role !== null || count > 1)
        ? needsText(hold.stillNeeded)
        : null,
    ],
    ...hold.answers.map(({ answer, at, by }): [string, string] => [answer, `${timeText(at)} by ${by}`]),
    ["note", hold.note],
    ["made", timeText(hold.createdAt)],
    ["tenant", hold.tenant],
    ["principal", hold.principal],
    ["request", hold.requestId],
    ["chat", hold.conversationId],
    ["tool", hold.tool],
    ["money", moneyText(hold.money)],
    ...hold.offers.map((offer): [string, string] => [
      "offers",
      `${coverText(offer)}, ${offer.inConversation ? "in this conversation" : `for ${durationText(offer.forMs)}`}`,
    ]),
    ...hold.reasons.map(({ code, path }): [string, string] => ["reason", path === null ? code : `${code} at ${path}`]),
  ];
  for (const [name, value] of fields) if (value) print(`${paint("dim", name.padEnd(10))} ${showSuspicious(value)}`);
  printArguments(hold.hasSecrets ? "arguments, with secrets masked" : "arguments", hold.args);
  for (const { title, lines } of hold.evidence ? evidenceSections(hold.evidence) : []) {
    print([`\n${paint("dim", title)}`, ...lines].join("\n"));
  }

  const { earlierCall: earlier } = hold;
  if (!earlier) return;
  printArguments(`earlier call ${earlier.id}, ${timeText(earlier.at)}, ${earlier.status}`, earlier.args);
  if (hold.status !== "pending" || earlier.status === "no_effect") return;
  print(`\n${paint("yellow", "Approving runs this call as well as the earlier one.")}`);
  if (earlier.status !== "unknown") return;
  print(`To say what became of that one: scopegate calls resolve ${earlier.id} --outcome done|no_effect --as NAME`);
}

/** `scopegate holds list|show|approve|reject|link` */
export function define(command: Command): void {
  addListOptions(command.command("list").description("list holds, newest first"))
    .addOption(new Option("--status <status>", "which holds").choices(STATUSES).default("pending"))
    .option("--principal <id>", "only this principal's")
    .action((flags: LedgerFlags & { status: (typeof STATUSES)[number]; principal?: string }) =>
      withLedger(flags, async ({ holds }) => {
        const status = flags.status === "all" ? undefined : flags.status;
        const found = await holds.list({ ...filterOf(flags), status });
        printList(flags, found, status ? `No hold is ${status}.` : "There are no holds.", {
          hold: ({ id }) => id,
          status: (hold) => hold.status,
          made: ({ createdAt }) => timeText(createdAt),
          principal: whoText,
          tool: ({ tool }) => cell(tool),
          money: ({ money }) => moneyText(money),
          reasons: ({ reasons }) => [...new Set(reasons.map(({ code }) => code))].join(", "),
        });
      }),
    );

  addLedgerOptions(command.command("show <id>").description("show a hold's exact arguments and its evidence")).action(
    (id: string, flags: LedgerFlags) =>
      withLedger(flags, async ({ holds }) => {
        const hold = await holds.get(id);
        if (!hold) throw new Error(`There is no hold ${id}.`);
        (flags.json ? printJson : printHold)(hold);
      }),
  );

  const answers = { approve: "let a held call run once", reject: "refuse a held call, or take back an approval" };
  for (const answer of ["approve", "reject"] as const) {
    const answering = addOperatorOptions(command.command(`${answer} <id>`).description(answers[answer]))
      .addOption(
        new Option("--expect <status>", "refuse unless the hold has this status").choices(["pending", "approved"]),
      )
      .action((id: string, { as, role, expect, note, remember, ...flags }: AnswerFlags) =>
        withLedger(flags, async (ledger) => {
          const holds = { ...ledger.holds, ...maskingNotes(ledger) };
          (flags.json ? printJson : printHold)(
            await holds[answer](id, { by: { id: as, roles: role }, expect, note, remember }),
          );
        }),
      );
    if (answer === "reject") answering.option("--note <text>", "words that the model is told");
    else answering.option("--remember", "also allow what the hold offers");
  }

  addOperatorOptions(command.command("link <id>").description("make a private link at which one person answers a hold"))
    .option("--expires-in <time>", "how long it works (default: a day)", duration)
    .option("--base-url <url>", "where scopegate serve is reached (default: its --public-url)")
    .action((id: string, flags: AnswerFlags & { expiresIn?: number; baseUrl?: string }) =>
      withLedger(flags, async ({ holds }) => {
        const by = { id: flags.as, roles: flags.role };
        const url = await holds.link(id, { by, expiresInMs: flags.expiresIn, baseUrl: flags.baseUrl });
        if (flags.json) printJson({ url });
        else print(url);
      }),
    );
}
