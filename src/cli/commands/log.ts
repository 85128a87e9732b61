import { pipeline } from "node:stream/promises";
import { type Command, Option } from "commander";
import { CODE_STAGES, STAGES } from "../../decision/decision.js";
import { revealed } from "../../gate/stored-result.js";
import { showHidden } from "../../json/visible.js";
import { type Log, type LogFilter, type LogRecord, RECORD_KINDS, type Verification } from "../../ledger/contract.js";
import { csvLines, exported } from "../../ledger/export.js";
import { migrationSql } from "../../ledger/storage/migrations.js";
import type { Dialect } from "../../ledger/storage/store.js";
import { loadPolicy } from "../../policy/load.js";
import { readText } from "../../policy/text-file.js";
import { addLedgerOptions, addListOptions, filterOf, type LedgerFlags, moment, withLedger } from "../ledger-options.js";
import { cell, moneyText, printList, timeText, whoText } from "../ledger-text.js";
import { duration, wholeNumber } from "../option-values.js";
import { EXIT, jsonLine, paint, paintOutcome, print, printJson } from "../output.js";
import { startProgress } from "../progress.js";

type FilterFlags = LedgerFlags & LogFilter;
type PruneFlags = LedgerFlags & { policy?: string; payloads?: number; conversations?: number; records?: number };

function addFilters(command: Command): Command {
  const codes = ["allowed", "replayed", ...Object.keys(CODE_STAGES)];
  return command
    .option("--principal <id>", "only this principal's")
    .option("--tool <name>", "only this tool's")
    .option("--request-id <id>", "only this request's")
    .option("--conversation-id <id>", "only this conversation's")
    .option("--hold-id <id>", "only this hold's")
    .addOption(new Option("--kind <kind>", "only records of this kind").choices(RECORD_KINDS))
    .addOption(new Option("--outcome <outcome>", "only these decisions").choices(["allow", "replay", "hold", "deny"]))
    .addOption(new Option("--stage <stage>", "only this stage's refusals").choices(STAGES))
    .addOption(new Option("--code <code>", "only decisions with this code").choices(codes))
    .option("--text <words>", "only records that have each of these words")
    .option("--since <time>", "from a time such as 2027-01-31, or a duration ago such as 24h", moment)
    .option("--until <time>", "up to a time, or a duration ago", moment);
}

function eventText({ decision, kind, outcome, by, observed }: LogRecord): string {
  const words = decision
    ? [paintOutcome(decision.outcome), decision.code !== "allowed" && decision.code, cell(decision.path)]
    : [kind, outcome, by !== null && `by ${cell(by)}`];
  return [...words, observed && "(observed)"].filter(Boolean).join(" ");
}

async function* jsonLines(records: AsyncIterable<LogRecord>): AsyncGenerator<string> {
  for await (const record of records) yield `${jsonLine(exported(record))}\n`;
}

async function verifyWithProgress(log: Log, saved: string | undefined): Promise<Verification> {
  const head = saved === undefined || /^v\d+(,|$)/.test(saved) ? saved : await readText(saved);
  const bar = startProgress("Verifying", 1);
  try {
    return await log.verify({ head, onProgress: (checked, total) => bar.update(checked / total) });
  } finally {
    bar.stop();
  }
}

function printVerification({ intact, records, pruned, headPruned, head, faults }: Verification): void {
  for (const { chain, seq, message } of faults) print(showHidden(`chain ${chain}, record ${seq}: ${message}`));
  const verdict = intact ? paint("green", "The log is intact.") : paint("red", "The log is broken.");
  print(`${verdict} Records checked: ${records}.${pruned > 0 ? ` Removed earlier by pruning: ${pruned}.` : ""}`);
  if (headPruned) print(paint("yellow", "The saved head names a pruned record, so it could not be compared in full."));
  if (intact) print(`head ${head}`);
}

async function prune(flags: PruneFlags): Promise<void> {
  const ofPolicy = flags.policy === undefined ? undefined : (await loadPolicy(flags.policy)).retention;
  const given = { payloadsMs: flags.payloads, conversationsMs: flags.conversations, recordsMs: flags.records };
  const stated = Object.fromEntries(Object.entries(given).filter(([, ms]) => ms !== undefined));
  if (!ofPolicy && Object.keys(stated).length === 0) {
    throw new Error("Say how much to keep, with --policy, --payloads, --conversations or --records.");
  }
  await withLedger(flags, async ({ log }) => {
    const counts = await log.prune({ ...ofPolicy, ...stated, stated: { ...ofPolicy?.stated, ...stated } });
    const { payloads, conversations, records } = counts;
    if (flags.json) printJson(counts);
    else print(`Payloads erased: ${payloads}. Conversations expired: ${conversations}. Records removed: ${records}.`);
  });
}

/** `scopegate log show|verify|head|export|prune|schema` */
export function define(command: Command): void {
  const show = command.command("show").description("show records, newest first");
  show.option("--reveal", "put back what was masked as a copy of a secret, with the ledger's key");
  addFilters(addListOptions(show)).action(({ reveal, ...flags }: FilterFlags & { reveal?: boolean }) =>
    withLedger(flags, async (ledger) => {
      // Throws where there is no key, so that a mask is never taken for all that there is.
      if (reveal) ledger.secretKey();
      const { records } = await ledger.log.search(filterOf(flags));
      printList(flags, reveal ? records.map((record) => revealed(record, ledger)) : records, "No record matches.", {
        time: ({ at }) => timeText(at),
        principal: whoText,
        tool: ({ tool }) => cell(tool),
        event: eventText,
        money: ({ money }) => moneyText(money),
        "arguments or result": ({ args, result }) => cell(args ?? result),
      });
    }),
  );

  addLedgerOptions(command.command("verify").description("check that no record was changed, removed or reordered"))
    .option("--head <head>", "a saved head, or a file with one, to find a cut or rewritten log")
    .action((flags: LedgerFlags & { head?: string }) =>
      withLedger(flags, async ({ log }) => {
        const verification = await verifyWithProgress(log, flags.head);
        (flags.json ? printJson : printVerification)(verification);
        if (!verification.intact) process.exitCode = EXIT.negative;
      }),
    );

  addLedgerOptions(command.command("head").description("print the log's head, to keep somewhere else")).action(
    (flags: LedgerFlags) =>
      withLedger(flags, async ({ log }) => {
        const head = await log.head();
        print(flags.json ? jsonLine({ head }) : showHidden(head));
      }),
  );

  const exporting = command.command("export").description("write records to standard output, oldest first");
  addFilters(addLedgerOptions(exporting).option("--tenant <tenant>", "only this tenant's"))
    .addOption(
      new Option("--format <format>", "JSON lines or CSV").choices(["jsonl", "csv"]).default("jsonl").conflicts("json"),
    )
    .action(({ ledger, json, format, ...filter }: FilterFlags & { format: "jsonl" | "csv" }) =>
      withLedger({ ledger }, ({ log }) =>
        pipeline((format === "csv" ? csvLines : jsonLines)(log.stream(filter)), process.stdout, { end: false }),
      ),
    );

  addLedgerOptions(command.command("prune").description("erase and remove what is older than a retention"))
    .option("--policy <file>", "use this policy's retention")
    .option("--payloads <duration>", "keep arguments and results this long", duration)
    .option("--conversations <duration>", "keep conversation state this long", duration)
    .option("--records <duration>", "keep records, finished calls and closed holds this long", duration)
    .action(prune);

  command
    .command("schema")
    .description("print the ledger's migrations as SQL")
    .addOption(new Option("--dialect <dialect>", "the database").choices(["postgres", "sqlite"]).default("postgres"))
    .option("--from <version>", "the schema version that the ledger has now", wholeNumber(0), 0)
    .action(({ dialect, from }: { dialect: Dialect; from: number }) => {
      print(`BEGIN;\n${migrationSql(dialect, from)}COMMIT;`);
    });
}
