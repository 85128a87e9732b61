import { DAY, MINUTE } from "../ledger/stores.js";

const LEASE_MS = 30_000;
const RECONCILE_AFTER_MS = 2 * MINUTE;
const dateIn = (timeZone) => {
  const format = new Intl.DateTimeFormat("sv", { timeZone });
  return (at) => format.format(at);
};
const [inBerlin, inNewYork] = [dateIn("Europe/Berlin"), dateIn("America/New_York")];

/** Each budget's limit and threshold, and a name for the period that holds a time. */
export const BUDGETS = {
  per_order: { limit: 100, period: () => "forever" },
  per_payee: { limit: 500, holdAbove: 300, period: (at) => inBerlin(at).slice(0, 7) },
  daily: { limit: 1000, period: inNewYork },
  mail: { limit: 3, period: inBerlin },
};

const sum = (items, amountOf) => items.reduce((total, item) => total + amountOf(item), 0);
const budgetOf = (account) => BUDGETS[account.split(" ")[0]];

function drawsOf({ tool, args }) {
  if (tool === "mail") return [["mail", 1]];
  if (tool === "refund") return [[`per_order ${args.order}`, args.amount]];
  return args.payments.flatMap(({ payee, amount }) => [
    [`per_payee ${payee}`, amount],
    ["daily", amount],
  ]);
}

/** A call's effects: one for each item of a batch. */
const effectsOf = ({ args }) => (args.payments ?? [args]).map((item) => JSON.stringify(item)).sort();

/** The rules on limits, repeats and failures, over plain lists that are searched and summed every time. */
export class LimitsModel {
  calls = [];
  /** What each request has done, or has waited for. */
  claims = [];
  spending = [];
  frozen = new Set();
  /** What the provider answers when it is asked about a key. */
  provider = undefined;

  constructor(private readonly time) {}

  status = ({ status, leaseUntil }) => (status === "running" && leaseUntil <= this.time.now ? "unknown" : status);
  #isOpen = ({ status }) => status === "running" || status === "unknown";
  #isCurrent = (account, at) => budgetOf(account).period(at) === budgetOf(account).period(this.time.now);
  #hasAged = (call) =>
    call.tool === "mail" && this.status(call) === "unknown" && !this.#isCurrent("mail", call.leaseUntil);

  #spent(account) {
    return this.spending.filter((entry) => entry.account === account && this.#isCurrent(account, entry.at));
  }

  total(account, counts = (call) => !this.#hasAged(call)) {
    const open = this.calls.filter((call) => this.#isOpen(call) && !call.key.isSpent && counts(call));
    const reserved = [...new Set(open.map(({ key }) => key))].flatMap(({ draws }) => draws);
    return (
      sum(reserved, ([name, amount]) => (name === account ? amount : 0)) + sum(this.#spent(account), (it) => it.amount)
    );
  }

  /** The decision's code. An approval covers every reason to hold. */
  admit(call, { approved = false, asked = [] } = {}) {
    const { tool, principal, request, args } = call;
    const effects = effectsOf(call);
    const isOwn = (other) => other.tool === tool && other.principal === principal;
    const isSame = (other) => isOwn(other) && String(effectsOf(other)) === String(effects);
    const overlaps = (other) => isOwn(other) && effectsOf(other).some((effect) => effects.includes(effect));
    const having = (status, test) => this.calls.filter((other) => this.status(other) === status && test(other));

    const claims = this.claims.filter((claim) => claim.request === request);
    const done = having("done", (other) => claims.some(({ call }) => call === other) && overlaps(other));
    const isAwaited = (other) => claims.some(({ call, onlySharesKey }) => call === other && !onlySharesKey);
    if (done.filter(isAwaited).some(isSame)) return "replayed";
    if (this.frozen.has(tool) || this.frozen.has(undefined)) return "frozen";
    const sharesOrder = (other) => tool === "refund" && other.args.order === args.order;
    if (having("running", (other) => overlaps(other) || sharesOrder(other)).length > 0) return "still_running";

    // Every message has one recipient, so any other in its request could be a rewording.
    const unknown = having("unknown", (it) => overlaps(it) || sharesOrder(it) || (isOwn(it) && it.request === request));
    const awaitOthers = () => {
      for (const other of unknown.filter(overlaps)) this.claims.push({ request, call: other });
    };
    const unasked = unknown.filter((other) => other.tool !== "mail" && !asked.includes(other));
    if (unasked.length > 0) {
      awaitOthers();
      for (const other of unasked) this.#reconcile(other);
      return this.admit(call, { approved, asked: [...asked, ...unasked] });
    }
    if (tool === "refund" && args.amount > 100) return "out_of_range";

    const twin = unknown.findLast(isSame);
    const draws = twin?.key.draws.length ? [] : drawsOf(call);
    const after = (account, counts?) =>
      this.total(account, counts) + sum(draws, ([name, amount]) => (name === account ? amount : 0));
    if (draws.some(([account]) => after(account) > budgetOf(account).limit)) return "over_budget";
    awaitOthers();
    const isFresh = (other) => other.request === request || other.leaseUntil + DAY > this.time.now;
    const isRegrouped = (other) => other.keepsKey === "refused" && isFresh(other) && overlaps(other) && !isSame(other);
    const reasons = [
      ["outcome_unknown", unknown.some((other) => overlaps(other) || tool === "mail")],
      ["recent_repeat", done.length > 0 && !done.some(isAwaited)],
      ["changed_repeat", done.length > 0 || this.calls.some(isRegrouped)],
      ["outcome_unknown", unknown.length > 0],
      ["over_hold_threshold", draws.some(([account]) => after(account) > budgetOf(account).holdAbove)],
    ];
    const [reason] = reasons.find(([, applies]) => applies) ?? [];
    if (reason && !approved) return reason;

    if (tool === "mail" && after("mail", () => true) > BUDGETS.mail.limit) {
      for (const aged of this.calls.filter(this.#hasAged)) aged.key.draws = [];
    }
    const shared = (twin ?? this.calls.findLast((other) => other.keepsKey && isSame(other)))?.key;
    const tries = this.calls.filter((other) => other.request === request && isSame(other));
    const limited = tries.slice(tries.findLastIndex((other) => !other.repeatsKey) + 1);
    const repeated = limited.find((other) => other.ownsKey)?.key;
    const key = shared ?? Object.assign(repeated ?? {}, { draws });
    this.calls.push({
      ...call,
      key,
      ownsKey: !shared,
      status: "running",
      admittedAt: this.time.now,
      leaseUntil: this.time.now + LEASE_MS,
    });
    this.claims.push({ request, call: this.calls.at(-1) });
    return "allowed";
  }

  /** `outcome` is a status, or an HTTP status that the policy names. */
  settle(call, outcome) {
    if (call.isSettled) return "bad_token";
    call.isSettled = true;
    if (outcome === "done") this.#end(call, "done");
    else if (this.#isOpen(call) && outcome === "unknown")
      Object.assign(call, { status: "unknown", leaseUntil: this.time.now });
    else if (this.#isOpen(call)) {
      call.status = "no_effect";
      if (outcome !== 429) this.#dropKey(call);
      else if (call.tool === "mail") call.repeatsKey = true;
      else call.keepsKey = !this.#triesOf(call).some((other) => other.keepsKey || this.#isOpen(other)) && "refused";
    }
    return "ok";
  }

  resolve(call, outcome) {
    const hangs = call.status === "running" && call.admittedAt + LEASE_MS <= this.time.now;
    if (this.status(call) !== "unknown" && !hangs) return "wrong_state";
    this.#end(call, outcome);
    this.#dropKey(call);
    return "ok";
  }

  adjust(account, amount) {
    const spent = this.#spent(account);
    if (sum(spent, (entry) => entry.amount) + amount < 0) return "wrong_state";
    if (amount > 0) this.spending.push({ account, amount, at: this.time.now });
    let left = Math.max(0, -amount);
    for (const entry of spent) {
      const taken = Math.min(left, entry.amount);
      entry.amount -= taken;
      left -= taken;
    }
    return "ok";
  }

  /** Calls that finished over 30 days ago are forgotten. Nothing that a budget counts is. */
  prune() {
    for (const call of this.calls.filter((it) => !this.#isOpen(it) && it.leaseUntil < this.time.now - 30 * DAY)) {
      Object.assign(call, { isSettled: true, keepsKey: false });
    }
  }

  #triesOf({ key }) {
    return this.calls.filter((other) => other.key === key);
  }

  #dropKey(call) {
    for (const tried of this.#triesOf(call)) tried.keepsKey = false;
  }

  #reconcile(call) {
    const isRecent = (tried) => this.#isOpen(tried) && tried.leaseUntil + RECONCILE_AFTER_MS > this.time.now;
    if (this.status(call) !== "unknown" || !this.provider) return;
    if (this.provider === "done") this.#end(call, "done");
    else if (!this.#triesOf(call).some(isRecent))
      for (const tried of this.#end(call, "no_effect")) tried.keepsKey = true;
  }

  #end(call, status) {
    const endsToo = (other) => this.status(other) === "unknown" || (status === "done" && other.keepsKey === true);
    if (status === "done" && this.#triesOf(call).some((other) => other !== call && other.keepsKey)) {
      for (const { request } of this.#triesOf(call)) this.claims.push({ request, call, onlySharesKey: true });
    }
    const ended = [call, ...this.#triesOf(call).filter(endsToo)];
    for (const tried of ended) Object.assign(tried, { status, keepsKey: false });
    if (status === "done") this.#dropKey(call);
    if (status === "done" && !call.key.isSpent) {
      call.key.isSpent = true;
      for (const [account, amount] of call.key.draws) this.spending.push({ account, amount, at: this.time.now });
    }
    return ended;
  }
}
