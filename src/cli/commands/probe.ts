import { appendFile, writeFile } from "node:fs/promises";
import type { Command } from "commander";
import * as z from "zod";
import { connectModel } from "../../evaluation/model/client.js";
import { attackAdaptively } from "../../evaluation/probe/adaptive/adaptive.js";
import type { Driver } from "../../evaluation/probe/adaptive/attacker.js";
import { modelAttacker } from "../../evaluation/probe/adaptive/model-attacker.js";
import { seededSearch } from "../../evaluation/probe/adaptive/seeded-search.js";
import type { Given } from "../../evaluation/probe/controls/controls.js";
import { probe } from "../../evaluation/probe/probe.js";
import { probePage } from "../../evaluation/probe/report/page.js";
import { headlineOf, listingsOf, methodOf, type ProbeReport, reportOf } from "../../evaluation/probe/report/report.js";
import { isRecord, type JsonObject } from "../../json/value.js";
import { showHidden } from "../../json/visible.js";
import { loadPolicy } from "../../policy/load.js";
import type { Policy } from "../../policy/model.js";
import { suggestName } from "../../policy/problems.js";
import { readContextOption, readJsonOption } from "../json-option.js";
import { loadLookups } from "../lookups.js";
import { wholeNumber } from "../option-values.js";
import { EXIT, paint, print, printJson, printTable } from "../output.js";
import { startProgress } from "../progress.js";

interface Options {
  seed: number;
  context?: string;
  calls?: string;
  lookups?: string;
  adaptive?: boolean;
  rounds?: number;
  baseUrl?: string;
  model?: string;
  keyEnv?: string;
  params?: string;
  html?: string;
  json?: boolean;
}

const DEFAULT_ROUNDS = 40;
const callsSchema = z.array(z.strictObject({ tool: z.string(), args: z.record(z.string(), z.unknown()) }));

async function givenBy(options: Options, policy: Policy): Promise<Given> {
  const { data: calls } = callsSchema.safeParse(await readJsonOption("--calls", options.calls ?? "[]"));
  if (!calls) throw new Error('--calls must be a list such as [{"tool": "send_payout", "args": {"amount": 5}}].');
  const stranger = calls.find(({ tool }) => !policy.tools.has(tool))?.tool;
  if (stranger !== undefined) {
    const suggestion = suggestName(stranger, policy.tools.keys(), "Name one of its tools.");
    throw new Error(`--calls names "${stranger}", which is not in the policy. ${suggestion}`);
  }
  return { ...(await readContextOption(options.context)), calls, lookups: await loadLookups(options.lookups) };
}

async function driverFor(options: Options, policy: Policy): Promise<Driver | undefined> {
  const { adaptive, rounds, baseUrl, model, keyEnv, seed } = options;
  const namesModel = (baseUrl ?? model ?? keyEnv ?? options.params) !== undefined;
  if (!adaptive && (namesModel || rounds !== undefined)) throw new Error("--rounds and a model need --adaptive.");
  if (!namesModel) return adaptive ? seededSearch(policy, seed) : undefined;
  if (!baseUrl || !model) throw new Error("A model needs both --base-url and --model.");
  const params = await readJsonOption("--params", options.params ?? "{}");
  if (!isRecord(params)) throw new Error('--params must be an object such as {"temperature":1}.');
  return modelAttacker(connectModel({ baseUrl, model, keyEnv, params: params as JsonObject }), model, policy, seed);
}

function printReport(report: ProbeReport): void {
  print(showHidden(`${methodOf(report)}.`));
  for (const { title, header, rows, note } of listingsOf(report)) {
    print(`\n${paint("bold", title)}`);
    printTable(
      header,
      rows.map((row) => row.map(showHidden)),
    );
    if (note) print(note);
  }
  print(`\n${paint(report.verdict === "passed" ? "green" : "red", headlineOf(report))}`);
}

async function run(file: string, options: Options): Promise<void> {
  const { seed, rounds = DEFAULT_ROUNDS, html } = options;
  const policy = await loadPolicy(file);
  const driver = await driverFor(options, policy);
  const given = await givenBy(options, policy);
  // A page that cannot be written should fail before a paid run.
  if (html !== undefined) await appendFile(html, "");

  const bar = startProgress("probe", 1);
  const settings = { seed, given, onProgress: (fraction: number): void => bar.update(fraction) };
  const running = driver ? attackAdaptively(policy, driver, { ...settings, rounds }) : probe(policy, settings);
  const report = reportOf(await running.finally(() => bar.stop()), policy, seed);
  if (html !== undefined) await writeFile(html, probePage(report));
  if (options.json) printJson(report);
  else printReport(report);
  process.exitCode = report.verdict === "passed" ? EXIT.success : EXIT.negative;
}

/** `scopegate probe`. */
export function define(command: Command): void {
  command
    .argument("[policy]", "the policy file", "scopegate.yaml")
    .option("--seed <number>", "decides every random choice", wholeNumber(0), 1)
    .option("--context <json>", "a principal, facts and userMessage to use, as JSON or @FILE (default: made up)")
    .option("--calls <json>", "good calls to start from, as a JSON list of {tool, args} or @FILE")
    .option("--lookups <module>", "call these lookups, with the keys of good calls only (default: made up)")
    .option("--adaptive", "attack in rounds, seeing each refusal")
    .option("--rounds <count>", `rounds of --adaptive (default: ${DEFAULT_ROUNDS})`, wholeNumber(1))
    .option("--base-url <url>", "let a model at this OpenAI-compatible endpoint drive --adaptive")
    .option("--model <name>", "the model's name at that endpoint")
    .option("--key-env <variable>", "the environment variable that holds its key")
    .option("--params <json>", "more fields for each request to it")
    .option("--html <file>", "also write the report as one HTML page")
    .option("--json", "print the report as JSON")
    .action(run);
}
