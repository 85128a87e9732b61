import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import { commitReader } from "../../evaluation/diff/commit-files.js";
import { type Change, diffPolicies, type PolicyDiff } from "../../evaluation/diff/diff.js";
import { loadPolicy } from "../../policy/load.js";
import type { Policy } from "../../policy/model.js";
import { diffMarkdown, diffText } from "../diff-report.js";
import { EXIT, jsonLine, print } from "../output.js";

const FORMATS = { text: diffText, markdown: diffMarkdown, json: jsonLine };

function load(name: string, unknown: Change[]): Promise<Policy> {
  // One letter before the colon is a Windows drive.
  const [, commit, file] = existsSync(name) ? [] : (/^([^-:][^:]+|@):(.+)$/.exec(name) ?? []);
  return commit && file ? loadPolicy(file, { read: commitReader(commit, unknown) }) : loadPolicy(name);
}

async function compare(before: string, after: string): Promise<PolicyDiff> {
  const unknown: Change[] = [];
  try {
    return await diffPolicies(await load(before, unknown), await load(after, unknown));
  } catch (error) {
    if (unknown.length === 0) throw error;
    return { verdict: "cannot_tell", changes: unknown, narrowed: [], removed: [], unprotected: [] };
  }
}

async function diff(
  before: string,
  after: string,
  { format, json }: { format: keyof typeof FORMATS; json?: true },
): Promise<void> {
  const found = await compare(before, after);
  print(FORMATS[json ? "json" : format](found));
  process.exitCode = found.verdict === "no_wider" ? EXIT.success : EXIT.negative;
}

/** `scopegate diff`. */
export function define(command: Command): void {
  command
    .argument("<old>", "the policy in force: a file, or COMMIT:FILE for one in git, such as main:scopegate.yaml")
    .argument("<new>", "the policy that is to replace it")
    .addOption(
      new Option("--format <format>", "markdown suits a pull request").choices(Object.keys(FORMATS)).default("text"),
    )
    .option("--json", "the same as --format json")
    .action(diff);
}
