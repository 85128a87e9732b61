// The ceilings and budgets that traffic suggests. A few outsized runs, which may be attacks, must not set them.
import { decimalsOf } from "../../money/currency.js";
import { counted } from "../words.js";
import { flow, section } from "../yaml-text.js";
import { ASSUMED_CURRENCY, type Payments } from "./payments.js";
import { roundedUp } from "./tally.js";
import type { SeenTool, Traffic } from "./traffic.js";

/** One tool's limits in one currency. */
interface Limit {
  code: string;
  /** Zero when too few runs paid in it. */
  unasked: number;
  ceiling: number;
  isTraced: boolean;
}

const SHARE_UNDER_CEILING = 0.99;
const SHARE_UNASKED = 0.9;
/** How many times a common amount the ceiling may be. */
const MAX_STRETCH = 10;
/** How many times a busy day a budget allows, and how many runs of a trace are taken to make a day. */
const HEADROOM = 2;
const RUNS_A_DAY = 5;
const MIN_CHANGES_A_DAY = 50;

function written(amount: number, code: string): string {
  return `${amount.toFixed(decimalsOf(code))} ${code}`;
}

/** Whether a tool's calls make a money rule. */
export function paysRegularly({ payments }: SeenTool): boolean {
  return payments.isRegular && payments.spreads.size > 0;
}

/** Limits are taken from the traced amounts, if there are any. */
export function limitsOf({ spreads }: Payments): Limit[] {
  const hasTraced = [...spreads.values()].some(({ traced }) => traced.count > 0);
  return [...spreads].flatMap(([code, { all, traced }]) => {
    const basis = hasTraced ? traced : all;
    if (basis.count === 0) return [];
    const common = roundedUp(basis.peaks.common);
    const usual = Math.min(basis.covering(SHARE_UNASKED), common);
    const ceiling = roundedUp(Math.max(Math.min(basis.covering(SHARE_UNDER_CEILING), common * MAX_STRETCH), usual + 1));
    return { code, unasked: basis.peaks.areFew ? 0 : usual, ceiling, isTraced: hasTraced };
  });
}

/** A tool's `money`, and whether it asks a question. A tool that is held anyway needs none. */
export function moneyLines(payments: Payments, isHeld: boolean): { lines: string[]; asks: boolean } {
  const { places, isMinor, hasFractions, spreads } = payments;
  const limits = limitsOf(payments);
  const listed = (key: "unasked" | "ceiling"): string => flow(limits.map((it) => written(it[key], it.code)));
  const seen = [...spreads].map(
    ([code, { all }]) => `${counted(all.count, "amount")}, the largest ${written(all.peaks.largest, code)}`,
  );
  const doubt = isMinor
    ? " # CHECK: guessed from its name."
    : hasFractions
      ? ""
      : " # CHECK: if 1250 means 12.50, write minor and divide each limit by 100.";
  const rare = limits.flatMap(({ code, unasked }) => (unasked === 0 ? code : [])).join(" or ");
  const question = ` # ${isHeld ? "CHECK" : "DECIDE"}: too few runs show what is usual in ${rare}. Set max and the budget too.`;
  const [list, inItem] = places?.amount.split("[]") ?? [];
  const reference = (path?: string): string | undefined => path?.replace(/^.*\[\]/, "each");
  const lines = section("money", [
    ...(inItem ? [`each: ${list}`] : []),
    `amount: ${reference(places?.amount)}`,
    ...(places?.count ? [`times: ${reference(places.count)}`] : []),
    `currency: ${reference(places?.currency) ?? `${ASSUMED_CURRENCY} # CHECK: the calls name no currency.`}`,
    `unit: ${isMinor ? "minor" : "major"}${doubt}`,
    `max: ${listed("ceiling")} # CHECK: ${seen.join("; ")}.`,
    `hold_above: ${listed("unasked")}${rare && question}`,
  ]);
  return { lines, asks: rare !== "" && !isHeld };
}

/** The lines of `budgets`. */
export function budgetLines({ tools, busiest, hasDays }: Traffic): string[] {
  const common = (what: string): number => busiest.get(what)?.common ?? 0;
  const headroom = HEADROOM * (hasDays ? 1 : RUNS_A_DAY);
  const period = hasDays ? "one principal's busy day" : "a busy run";
  const budget = (name: string, limit: unknown, seen: string): string =>
    `${name}: ${flow({ limit, per: "principal.id", window: "24h" })} # CHECK: ${seen}.`;
  const limits = [...tools.values()].filter(paysRegularly).flatMap(({ payments }) => limitsOf(payments));
  const sums = [...new Set(limits.map(({ code }) => code))].map((code) => {
    const all = limits.filter((limit) => limit.code === code);
    const usual = all.filter(({ unasked }) => unasked > 0);
    const unasked = Math.max(0, ...usual.map((limit) => limit.unasked));
    const paid = `${usual.some(({ isTraced }) => isTraced) ? "traced" : "all"} ${code}`;
    // In a short log, even the quietest day may hold an outsized payment.
    const spent = Math.min(common(paid), common(`${paid} payments`) * unasked);
    const ceilings = (usual.length > 0 ? usual : all).map(({ ceiling }) => ceiling);
    const limit = roundedUp(Math.max(spent * headroom, unasked * 2.5, ...ceilings));
    return { limit: written(limit, code), seen: spent > 0 ? written(spent, code) : [] };
  });
  const spent = sums.flatMap(({ seen }) => seen).join(" and ");
  const changes = `${roundedUp(Math.max(common("calls") * headroom, MIN_CHANGES_A_DAY))} calls`;
  return [
    ...(busiest.has("calls") ? [budget("changes", changes, `without outliers, ${period} had ${common("calls")}`)] : []),
    ...(sums.length > 0
      ? [
          budget(
            "spending",
            sums.map(({ limit }) => limit),
            spent ? `without outliers, ${period} had ${spent}` : "too few runs paid to show what is usual",
          ),
        ]
      : []),
  ];
}
