import { resolve } from "node:path";
import { openLedger } from "../ledger/open.js";
import { requireKnownTool } from "../ledger/operator/freezes.js";
import { UNTRACKED } from "./admit.js";
import { AnswerWatch } from "./answer-watch.js";
import type { Gate, GateEvent, GateOptions } from "./api.js";
import { callerOf } from "./caller.js";
import { Conversations } from "./conversations.js";
import type { Engine } from "./engine.js";
import { History } from "./evidence/history.js";
import { KnownSecrets } from "./known-secrets.js";
import { bareLease } from "./lease-token.js";
import { TurnQueues } from "./patience.js";
import { maskingNotes } from "./rejection-notes.js";
import { Reloader } from "./reload.js";
import { BoundRequest } from "./request.js";
import { rulesOf } from "./rules.js";
import { settleRemote } from "./settle.js";
import { revealed } from "./stored-result.js";
import { signInFolder } from "./user-folder.js";

const DEFAULT_TURN_WAIT_MS = 30_000;

/** Opens a gate over a policy and a ledger. Rejects when the ledger cannot be opened or a lookup is not registered. */
export async function createGate(options: GateOptions): Promise<Gate> {
  const { clock, leaseMs, timeoutMs, turnWaitMs = DEFAULT_TURN_WAIT_MS } = options;
  if (!(turnWaitMs >= 0 && turnWaitMs < 2 ** 31))
    throw new TypeError("`turnWaitMs` must be a number of milliseconds, from 0.");
  if (typeof options.ledger !== "string" || options.ledger.trim() === "") {
    throw new TypeError(
      '`ledger` is required: a SQLite path, a postgres:// URL, or ":memory:" to forget every call on exit.',
    );
  }
  const lookups = new Map(Object.entries(options.lookups ?? {}));
  const rules = rulesOf(options.policy, lookups);
  const observeOnly = options.unsafeObserveOnly === true;
  const ownsLedger = options.existingLedger !== true;
  const ledger = await openLedger(options.ledger, { create: ownsLedger, observeOnly, clock, leaseMs, timeoutMs });
  if (ownsLedger) ledger.retain(rules.policy.retention);
  const emit = emitter(options.onEvent);
  let inForce = rules;
  const engine: Engine = {
    get rules() {
      return inForce;
    },
    set rules(next) {
      if (next.secrets.isInAnyTool) ledger.secretKey();
      inForce = next;
    },
    ledger,
    lookups,
    conversations: new Conversations(ledger, ownsLedger),
    history: new History(ledger),
    secrets: new KnownSecrets(ledger, clock ?? Date.now),
    answers: new AnswerWatch(ledger.holdChanges, options.onEvent && emit, options.ledger !== ":memory:"),
    protectedFiles: [ledger.files, signInFolder() ?? [], options.protectedFiles ?? []]
      .flat()
      .map((file) => resolve(file)),
    turnQueues: new TurnQueues(),
    turnWaitMs,
    observeOnly,
    ownsLedger,
    traceArguments: options.traceArguments === true,
    emit,
  };
  try {
    engine.rules = rules;
    // A key that cannot be used is found out now, and not in a call.
    if (ownsLedger) ledger.secretKeyIfAny();
    await engine.answers.start();
  } catch (error) {
    await ledger.close();
    throw error;
  }
  const reloader = new Reloader(engine, options.watchPolicy === true);
  const notes = maskingNotes(ledger);
  const isTracked = (callId: string): boolean => !observeOnly || callId !== UNTRACKED.callId;

  const gate: Gate = {
    get policy() {
      return engine.rules.policy;
    },
    forRequest: (context) => new BoundRequest(gate, engine, callerOf(context)),
    observeOnly,
    reload: (policy) => reloader.reload(policy),
    async settle(lease, outcome) {
      if (isTracked(lease.callId)) await settleRemote(engine, lease, outcome);
    },
    async renew(lease) {
      if (isTracked(lease.callId)) await ledger.renew(bareLease(lease));
    },
    ping: () => ledger.ping(),
    holds: {
      ...ledger.holds,
      approve: (id, answer) => engine.answers.after(ledger.holds.approve(id, answer)),
      reject: (id, answer) => engine.answers.after(notes.reject(id, answer)),
    },
    calls: {
      ...ledger.calls,
      resolve: (id, answer) => ledger.calls.resolve(id, answer, inForce.policy.holds.selfApproval),
    },
    forService: {
      links: { ...ledger.links, answer: (...answer) => engine.answers.after(notes.answer(...answer)) },
      mailbox: ledger.mailbox,
      summaries: ledger.summaries,
    },
    budgets: ledger.budgets(() => engine.rules.policy),
    async freeze(order) {
      await requireKnownTool(order, inForce.policy, ledger.log);
      return ledger.freeze(order);
    },
    unfreeze: ledger.unfreeze,
    freezes: ledger.freezes,
    grants: ledger.grants,
    log: ledger.log,
    reveal: (record) => revealed(record, ledger),
    freshStarts: ledger.freshStarts,
    async close() {
      reloader.stop();
      engine.answers.stop();
      await engine.secrets.close();
      await engine.conversations.close();
      await ledger.close();
    },
  };
  return gate;
}

function emitter(onEvent: GateOptions["onEvent"]): (event: GateEvent) => void {
  if (!onEvent) return () => {};
  const warn = (error: unknown): void =>
    process.emitWarning(`ScopeGate's onEvent failed: ${error instanceof Error ? error.message : "no error given"}`);
  return (event) => {
    try {
      const result = onEvent(event);
      if (result instanceof Promise) result.catch(warn);
    } catch (error) {
      warn(error);
    }
  };
}
