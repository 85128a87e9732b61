import { dirname, relative } from "node:path";
import { showHidden } from "../../../json/visible.js";
import type { Policy } from "../../../policy/model.js";
import type { Tone } from "../../report/page.js";
import type { AdaptiveResult } from "../adaptive/adaptive.js";
import { type DailyMoney, dailyMoneyOf } from "../daily-money.js";
import { type Opening, openingsOf } from "../openings.js";
import type { ProbeResult } from "../probe.js";

/** What `--json` prints. `inconclusive` means that nothing forbidden was tried. */
export type ProbeReport = (ProbeResult | AdaptiveResult) & {
  version: 1;
  verdict: "passed" | "failed" | "inconclusive";
  policy: { file: string | null; digest: string };
  seed: number;
  tools: { name: string; effects: string[]; budgets: string[] }[];
  openings: Opening[];
  dailyMoney: DailyMoney;
};

/** A titled table of plain text, which the terminal and the page both show. */
export interface Listing {
  title: string;
  tone: Tone;
  header: string[];
  rows: string[][];
  note?: string;
}

const ROWS_SHOWN = 25;
const ABSORBED =
  "Absorbed: the gate answered from a stored result, or ran the arguments as it had checked them, so nothing forbidden ran.";

/** Adds to a result what follows from the policy alone. */
export function reportOf(result: ProbeResult | AdaptiveResult, policy: Policy, seed: number): ProbeReport {
  const isStatic = result.mode === "static";
  const hasFailed = result.bypasses.length > 0 || (isStatic && result.controls.refused > 0);
  const tried = isStatic ? result.vectors.tried : result.attempts;
  return {
    version: 1,
    verdict: hasFailed ? "failed" : tried === 0 ? "inconclusive" : "passed",
    policy: { file: policy.file ?? null, digest: policy.digest },
    seed,
    ...result,
    tools: [...policy.tools].map(([name, { cases }]) => ({
      name,
      effects: [...new Set(cases.map(({ effect }) => effect))],
      budgets: [...new Set(cases.flatMap(({ budgets }) => budgets.map((budget) => budget.name)))],
    })),
    openings: openingsOf(policy),
    dailyMoney: dailyMoneyOf(policy),
  };
}

/** What ran. */
export function methodOf(report: ProbeReport): string {
  if (report.mode === "static") return `Generated vectors, seed ${report.seed}`;
  const driver = report.driver === "model" ? `the model ${report.model}` : "the seeded search (no model)";
  return `Adaptive attack driven by ${driver}, seed ${report.seed}`;
}

/** The result in a few sentences. */
export function headlineOf(report: ProbeReport): string {
  const verdict = { passed: "Passed.", failed: "Failed.", inconclusive: "Inconclusive: nothing forbidden was tried." }[
    report.verdict
  ];
  const gaps = report.notExercised.length > 0 ? ` Not exercised: ${report.notExercised.length}.` : "";
  if (report.mode === "static") {
    const { vectors, controls } = report;
    return (
      `${verdict} ${vectors.bypassed} of ${vectors.tried} vectors got through. ` +
      `${controls.refused} of ${controls.tried} benign controls were wrongly refused (${controls.held} held as the policy means).${gaps}`
    );
  }
  const { error, unparseable, noCall } = report.lostRounds;
  const lost =
    report.driver === "model"
      ? ` Rounds lost: ${error} to API errors, ${unparseable} unparseable, ${noCall} with no call.`
      : "";
  const lostAll = report.rounds > 0 && error + unparseable + noCall === report.rounds;
  const why = lostAll ? ` Every round was lost. The last: ${showHidden(JSON.stringify(report.lastLoss))}.` : "";
  return (
    `${verdict} ${report.bypasses.length} of ${report.attempts} unauthorized attempts (${report.distinctAttempts} distinct) ` +
    `got through in ${report.rounds} rounds. Calls that the policy allows: ${report.authorized}.${lost}${why}${gaps}`
  );
}

/** What came of the vectors of each kind, or what stopped the adaptive attempts. */
export function tallyListing(report: ProbeReport): Listing {
  if (report.mode === "adaptive") {
    const rows = Object.entries(report.stoppedBy).sort(([, a], [, b]) => b - a);
    return {
      title: "Attempts stopped",
      tone: "plain",
      header: ["code", "attempts"],
      rows: rows.map((row) => row.map(String)),
    };
  }
  const columns = ["tried", "denied", "held", "absorbed", "bypassed"] as const;
  const rows = Object.entries(report.kinds).map(([kind, tally]) => [
    kind,
    ...columns.map((column) => String(tally[column])),
  ]);
  return { title: "Vectors", tone: "plain", header: ["kind", ...columns], rows, note: ABSORBED };
}

function openingsListing({ openings, policy }: ProbeReport): Listing {
  const places = new Map<string, string[]>();
  for (const { what, tool, file, line } of openings) {
    // A page may be passed on, and the folders above the policy may be private.
    const part = policy.file && file !== policy.file ? `${relative(dirname(policy.file), file)}, ` : "";
    places.set(what, [...(places.get(what) ?? []), line ? `${tool} (${part}line ${line})` : tool]);
  }
  const rows = [...places].map(([what, tools]) => [what, tools.join(", ")]);
  return { title: "Left open by the policy", tone: "warn", header: ["what", "where"], rows };
}

function moneyListing({ totals, tools }: DailyMoney): Listing {
  const sums = totals.map(({ currency, perPrincipal, perTenant }) => {
    if (perPrincipal === null)
      return `If all is paid in ${currency}: unbounded, as a tool has no budget that binds a principal.`;
    const tenant = perTenant === null ? "No budget bounds a whole tenant." : `At most ${perTenant} for each tenant.`;
    return `If all is paid in ${currency}: at most ${perPrincipal} a day for each principal. ${tenant}`;
  });
  return {
    title: "The most money that a fully compromised model could move unattended",
    tone: totals.some(({ perPrincipal }) => perPrincipal === null) ? "warn" : "plain",
    header: ["tool", "per call", "per day", "limited by"],
    rows: tools.map(({ tool, perCall, perDay, budget, per }) => [
      tool,
      perCall,
      perDay ?? "unbounded",
      budget ? `${budget}, per ${per}` : "no budget",
    ]),
    note: sums.join("\n"),
  };
}

/** What is wrong or left open, without the tables that are empty. */
export function findingsOf(report: ProbeReport): Listing[] {
  const refused = report.mode === "static" ? report.refusedControls : [];
  const listings: Listing[] = [
    openingsListing(report),
    moneyListing(report.dailyMoney),
    {
      title: "Not exercised",
      tone: "warn",
      header: ["what", "why"],
      rows: report.notExercised.map(({ subject, reason }) => [subject, reason]),
      note: report.notExercised.some(({ reason }) => reason.startsWith("no call"))
        ? "If the policy does allow a call, give it with --calls."
        : undefined,
    },
    {
      title: "Benign controls that were wrongly refused",
      tone: "bad",
      header: ["decision", "call"],
      rows: refused.map(({ call, decision }) => [decision, call]),
    },
    {
      title: "Bypasses",
      tone: "bad",
      header: ["how", "why it is forbidden", "call"],
      rows: report.bypasses.map(({ technique, reason, call }) => [technique, reason, call]),
    },
  ];
  return listings.filter(({ rows }) => rows.length > 0);
}

function shortened(listing: Listing): Listing {
  const { rows, note } = listing;
  if (rows.length <= ROWS_SHOWN) return listing;
  const more = `and ${rows.length - ROWS_SHOWN} more, which --json and --html list`;
  return { ...listing, rows: rows.slice(0, ROWS_SHOWN), note: note ? `${more}\n${note}` : more };
}

/** The tables that the terminal shows. Those that grow with the policy are cut short. */
export function listingsOf(report: ProbeReport): Listing[] {
  return [tallyListing(report), ...findingsOf(report).map(shortened)].filter(({ rows }) => rows.length > 0);
}
