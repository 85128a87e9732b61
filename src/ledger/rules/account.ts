// An account is one budget, for one tenant and value of its `per`.
import { CALLS, type Quantities } from "../../money/amount.js";
import { FOREVER_MS, type Window, windowEdge, windowReachMs } from "../../money/window.js";
import { ACCOUNT_BY_ID, LAPSED_DRAWS, type Needs, SPENT_BEFORE, SPENT_UNTIL } from "../storage/lookups.js";
import { ACCOUNTS, type AccountRow, type LiveRow, type Subject, type Totals } from "../storage/tables.js";
import { label } from "../storage/text.js";
import type { WorkingSet } from "../storage/working-set.js";

type Lines = { unit: string; limit: number; spent: number; reserved: number }[];

/** Stored for a limit from the host that no call has brought yet. A call that draws always brings a higher one. */
export const LIMIT_NOT_KNOWN = 0;

/** An account that nothing has drawn on. */
export function openAccount(
  set: WorkingSet,
  id: string,
  { observed, tenant }: Pick<Subject, "observed" | "tenant">,
  name: string,
  per: string,
): AccountRow {
  const account: AccountRow = {
    id,
    observed,
    tenant,
    name: label(name),
    per: label(per),
    window_ms: 0,
    limits: {},
    reserved: new Map(),
    spent: new Map(),
    spent_at: set.now,
    skew_ms: 0,
    set_back_at: null,
    next_skew_ms: 0,
    calendar: null,
    reversed: null,
  };
  set.add(ACCOUNTS, account);
  return account;
}

/** A currency that a reload dropped keeps its last limit, so that what was spent in it still counts. */
export function limitsOf(limit: Quantities, account: AccountRow | undefined): Quantities {
  return !account || CALLS in limit || CALLS in account.limits ? limit : { ...account.limits, ...limit };
}

/** Notes the window and limit under which an account is drawn on. */
export function setTerms(account: AccountRow, window: Window, limit: Quantities): void {
  account.window_ms = windowReachMs(window);
  account.calendar = typeof window === "object" ? window : null;
  account.limits = limitsOf(limit, account);
}

/** The window under which an account was last drawn on. */
export function windowOf({ calendar, window_ms }: AccountRow): Window {
  return calendar ?? (window_ms >= FOREVER_MS ? "forever" : window_ms);
}

/** Asks for what `usageLines` reads. A period's start is guessed from this machine's clock. */
export function needUsage(needs: Needs, id: string, window: Window): void {
  needs.add(ACCOUNT_BY_ID, id);
  if (typeof window === "number") needs.add(SPENT_BEFORE, id, windowReachMs(window));
  else if (window !== "forever") needs.add(SPENT_UNTIL, id, windowReachMs(window), windowEdge(window, Date.now()));
}

function spentBefore(set: WorkingSet, id: string, window: Window): Totals | null | undefined {
  if (window === "forever") return undefined;
  if (typeof window === "number") return set.ask(SPENT_BEFORE, id, windowReachMs(window))[0]?.spent;
  return set.ask(SPENT_UNTIL, id, windowReachMs(window), windowEdge(window, set.now))[0]?.spent;
}

/** The stretch of an account's running total that is reversed, as far as it lies after a point. */
function reversedAfter({ reversed }: AccountRow, unit: string, point: bigint): [from: bigint, to: bigint] {
  const [from = 0n, to = 0n] = reversed?.[unit]?.map(BigInt) ?? [];
  return to > point ? [from > point ? from : point, to] : [point, point];
}

/** What an account has spent within a window, and what it has reserved, in each unit that has a limit. */
export function usageLines(
  set: WorkingSet,
  account: AccountRow | undefined,
  window: Window,
  limits: Quantities,
): Lines {
  const before = account && spentBefore(set, account.id, window);
  return Object.keys(limits).map((unit) => {
    const limit = limits[unit] as number;
    if (!account) return { unit, limit, spent: 0, reserved: 0 };
    const start = before?.get(unit) ?? 0n;
    let spent = (account.spent.get(unit) ?? 0n) - start;
    if (account.reversed) {
      const [from, to] = reversedAfter(account, unit, start);
      spent -= to - from;
    }
    return { unit, limit, spent: Number(spent), reserved: Number(account.reserved.get(unit) ?? 0n) };
  });
}

/**
 * Gives back the oldest spending that a window counts. A negative entry would outlast what it reverses, and then make
 * room that the limit never had.
 */
export function reverse(set: WorkingSet, account: AccountRow, unit: string, amount: number): void {
  const start = spentBefore(set, account.id, windowOf(account))?.get(unit) ?? 0n;
  const [from, to] = reversedAfter(account, unit, start);
  // After a window has grown, the stretch may have to grow backwards.
  const beyond = to + BigInt(amount) - (account.spent.get(unit) ?? 0n);
  const back = beyond > 0n ? beyond : 0n;
  const stretch = [from - back, to + BigInt(amount) - back].map(String);
  set.change(ACCOUNTS, account, { reversed: { ...account.reversed, [unit]: stretch } });
}

/** The calls without money that have been unknown since before a window began, and still have a count reserved. */
export function agedOut(set: WorkingSet, account: AccountRow, window: Window): LiveRow[] {
  if (!account.reserved.get(CALLS) || window === "forever") return [];
  return set.find(LAPSED_DRAWS, account.tenant, account.id, windowEdge(window, set.now));
}

/** An account's usage, less what some calls have reserved in it. */
export function without(lines: Lines, calls: readonly LiveRow[], id: string): Lines {
  const draws = calls.flatMap(({ draws }) => draws.list).filter(([account]) => account === id);
  const freed = draws.reduce((sum, [, , amount]) => sum + amount, 0);
  return lines.map((line) => (line.unit === CALLS ? { ...line, reserved: line.reserved - freed } : line));
}
