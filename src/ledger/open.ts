import { randomUUID } from "node:crypto";
import type { Retention } from "../policy/model.js";
import { CallPath } from "./call-path.js";
import { type Ledger, LedgerError, type LedgerOptions, reasonOf } from "./contract.js";
import { Namespace } from "./keys.js";
import { adjust } from "./operator/adjust.js";
import { listBudgets } from "./operator/budgets.js";
import { callsOf } from "./operator/calls.js";
import { freezesOf } from "./operator/freezes.js";
import { freshStartsOf } from "./operator/fresh-starts.js";
import { grantKeys, grantsOf } from "./operator/grants.js";
import { holdChangesOf } from "./operator/hold-changes.js";
import { holdReader } from "./operator/hold-reader.js";
import { holdsOf } from "./operator/holds.js";
import { linksOf } from "./operator/links.js";
import { logOf } from "./operator/log.js";
import { openMailbox } from "./operator/mailbox.js";
import { readConversation } from "./rules/conversation.js";
import { loadSecretKey, loadSecretKeyIfAny, type SecretKey } from "./secret-key.js";
import { sourcesOf } from "./sources.js";
import { Batcher } from "./storage/batcher.js";
import { notedRetention } from "./storage/retention.js";
import type { Store, StoreOptions } from "./storage/store.js";
import { META } from "./storage/tables.js";
import { finishUpgrade } from "./storage/upgrade.js";
import { Summaries } from "./summaries/summaries.js";

const DEFAULT_LEASE_MS = 30_000;
const DEFAULT_TIMEOUT_MS = 5000;
const MAX_TIMER_MS = 2 ** 31 - 1;
const FIRST_PRUNE_MS = 10_000;
const PRUNE_INTERVAL_MS = 3_600_000;
// The room that a failed commit leaves in SQLite's log would take a small write, so a ping is larger than a call.
const PING_REPEATS = { sqlite: 4096, postgres: 1 };

async function openStore(target: string, options: StoreOptions): Promise<Store> {
  if (typeof target !== "string" || target.trim() === "") {
    throw new LedgerError("cannot_open", 'A ledger is required: a SQLite path, a postgres:// URL or ":memory:".');
  }
  if (/^\s*postgres(ql)?:\/\//i.test(target)) {
    return (await import("./postgres/store.js")).openPostgres(target.trim(), options);
  }
  // Taken as a path, a mistyped address would give each machine a ledger of its own, named after the password.
  if (/:\/\/|^\s*postgres(ql)?:|\b(host|dbname|password)=\S* |^[^/\\]+:[^/\\]*@/i.test(target)) {
    throw new LedgerError("cannot_open", "A ledger's URL must start with postgres://. For SQLite, give a plain path.");
  }
  try {
    return await (await import("./sqlite/store.js")).openSqlite(target, options);
  } catch (error) {
    if (error instanceof LedgerError) throw error;
    throw new LedgerError("cannot_open", `Cannot open the ledger ${target}: ${reasonOf(error)}.`, { cause: error });
  }
}

function duration(name: string, ms: number): number {
  if (ms >= 1 && ms <= MAX_TIMER_MS) return Math.ceil(ms);
  throw new LedgerError("invalid", `${name} must be a number of milliseconds from 1 to ${MAX_TIMER_MS}.`);
}

function wholeMilliseconds(clock: () => number): () => number {
  return () => {
    const now = Math.floor(clock());
    if (!Number.isSafeInteger(now)) throw new Error("its clock did not give a number of milliseconds");
    return now;
  };
}

/** Opens the ledger at a SQLite path, a `postgres://` URL or `":memory:"`. */
export async function openLedger(target: string, options: LedgerOptions): Promise<Ledger> {
  const leaseMs = duration("leaseMs", options.leaseMs ?? DEFAULT_LEASE_MS);
  const timeoutMs = duration("timeoutMs", options.timeoutMs ?? DEFAULT_TIMEOUT_MS);
  const clock = options.clock && wholeMilliseconds(options.clock);
  const observed = options.observeOnly === true;
  const store = await openStore(target, { create: options.create, clock, timeoutMs });
  const batcher = new Batcher(store, timeoutMs);
  await finishUpgrade(store, batcher).catch(async (error: unknown) => {
    await store.close();
    throw new LedgerError("cannot_open", reasonOf(error), { cause: error });
  });
  const namespace = new Namespace(observed);
  const path = new CallPath(store, batcher, namespace, leaseMs);
  const access = { store, batcher, observed };
  const summaries = new Summaries(store, timeoutMs);
  const log = logOf(access, summaries);
  const holds = holdReader(access);
  const links = linksOf(access, holds);

  let secretKey: SecretKey | undefined;
  let hasSoughtKey = false;
  let retention: Retention;
  let pruning: NodeJS.Timeout | undefined;
  let closing: Promise<void> | undefined;
  async function prune(): Promise<void> {
    // An observer's policy is often a draft, which must not shorten the life of real records.
    await log.prune((observed && (await notedRetention(store))) || retention);
  }
  function pruneAfter(delayMs: number): void {
    // A pass that fails, as in an outage, leaves its work to the next.
    const again = (): void => pruneAfter(PRUNE_INTERVAL_MS);
    if (!closing) pruning = setTimeout(() => void prune().then(again, again), delayMs).unref();
  }

  return {
    namespace,
    secretKey() {
      secretKey ??= loadSecretKey(store.keyPlace);
      return secretKey;
    },
    secretKeyIfAny() {
      if (!hasSoughtKey) secretKey ??= loadSecretKeyIfAny(store.keyPlace);
      hasSoughtKey = true;
      return secretKey;
    },
    admit: (call, evidence, patience) => path.admit(call, evidence, patience),
    preview: (call) => path.preview(call),
    turn: (id) => path.turn(id),
    reconcile: (report) => path.reconcile(report),
    settle: (settlement) => path.settle(settlement),
    renew: (lease) => path.renew(lease),
    leased: (lease) => path.leased(lease),
    conversation: (tenant, key, cursor) => readConversation(store, namespace.conversation(tenant, key), cursor),
    extendConversation: (tenant, note) => path.extendConversation(tenant, note),
    retain(wanted) {
      retention = wanted;
      path.retain(wanted);
      if (!pruning) pruneAfter(FIRST_PRUNE_MS);
    },
    ping() {
      const value = randomUUID().repeat(PING_REPEATS[store.dialect]);
      return batcher.run({ lock: "ping", apply: (set) => set.add(META, { id: "ping", value }) });
    },
    files: store.files,
    grants: grantsOf(access),
    grantKeys: (whose, sought) => grantKeys(store, whose, sought),
    holds: holdsOf(access, holds, links, summaries),
    holdChanges: holdChangesOf(access),
    links,
    sources: sourcesOf(store, batcher),
    mailbox: (name) => openMailbox(access, name),
    calls: callsOf(access),
    budgets: (inForce) => ({
      list: (filter) => listBudgets(access, filter, inForce?.()?.budgets),
      adjust: (name, adjustment) => adjust(access, name, adjustment, inForce?.()),
    }),
    ...freezesOf(access),
    log,
    summaries,
    freshStarts: freshStartsOf(access),
    close() {
      if (!closing) {
        clearTimeout(pruning);
        path.close();
        closing = Promise.all([summaries.close(), batcher.drain()]).then(() => store.close());
      }
      return closing;
    },
  };
}
