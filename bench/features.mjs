// One workload for each feature of a policy, at a usual size and at any multiple of it.
import { seeded } from "./measure.mjs";

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const WORDS = "the order was sent on time and our team will check each item before we close this case today".split(" ");

function prose(length, seed) {
  const random = seeded(seed + 1);
  return many(Math.ceil(length / 5), (index) => WORDS[random(WORDS.length)] + (index % 12 === 11 ? "." : "")).join(" ");
}

const read = (args, more) => ({ effect: "read", args, ...more });
const usd = { currency: "USD", unit: "major", max: "100000.00 USD" };
const anyId = { pattern: "[a-z0-9_]+" };

/**
 * Each gives the policy's keys for a tool named `use`, and the arguments of its nth call. `source` is the result of an
 * untrusted read that opens the conversation. `result` is what `use` returns, and `expect` its outcome if that is not allow.
 */
export const FEATURES = {
  "Links in 2 KB of Markdown": (times) => ({
    use: read({ body: { type: "text", links: { hosts: ["example.com"], file_names: "allow" } } }),
    args: (n) => ({
      body: many(4 * times, (at) => `${prose(450, n + at)} [See](https://example.com/${at}) README.md`).join("\n\n"),
    }),
  }),
  "A block list of 1,000 domains from the host": (times) => ({
    use: read({ to: { type: "email", not_in: "facts.blocked" } }),
    context: { facts: { blocked: many(1000 * times, (at) => `spam${at}.example.net`) } },
    args: (n) => ({ to: `user${n}@example.com` }),
  }),
  "10 named addresses in one string": (times) => ({
    use: read({ to: { type: "list", separator: ",", items: { domains: ["example.com"], display_name: "allow" } } }),
    args: (n) => ({ to: many(10 * times, (at) => `User ${at} <user${n + at}@example.com>`).join(", ") }),
  }),
  "A URL below one typed in 1 KB": (times) => ({
    use: read({ url: { type: "url", under: ["user_message"] } }),
    context: { userMessage: `${prose(1000 * times, 1)} See https://example.com/docs please.` },
    args: (n) => ({ url: `https://example.com/docs/page${n}` }),
  }),
  "A link from a page with 100": (times) => ({
    use: read({ url: { type: "url", linked_from: "results.source" } }, { budgets: ["calls"] }),
    sourceArgs: { url: "https://example.com/" },
    source: many(100 * times, (at) => `${prose(80, at)} https://example.com/item/${at}`).join("\n"),
    args: (n) => ({ url: `https://example.com/item/${n % 100}` }),
  }),
  "A name among 50 records": (times) => ({
    use: read(
      { id: { named_in: { text: "user_message", records: "results.source", id: "id", name: "name" } } },
      { budgets: ["calls"] },
    ),
    context: { userMessage: "Please buy the walnut desk model7 for me." },
    source: many(50 * times, (at) => ({
      id: `p${at}`,
      name: at === 7 ? "walnut desk model7" : `pine shelf model${at}`,
    })),
    args: () => ({ id: "p7" }),
  }),
  "A link in one of 50 mails, by its author": (times) => ({
    use: read({
      url: {
        type: "url",
        in: { mentioned_in: { unsafe_trust: "results.source.body" }, where: { sender: { domains: ["example.com"] } } },
      },
    }),
    source: many(50 * times, (at) => ({
      sender: `user${at}@example.${at % 2 ? "net" : "com"}`,
      body: `${prose(400, at)} https://example.com/item/${at}`,
    })),
    args: (n) => ({ url: `https://example.com/item/${2 * (n % 25)}` }),
  }),
  "An act asked for in 1 KB": (times) => ({
    use: read({ key: { ...anyId, asked_for: ["delete key", "remove key"] } }),
    context: { userMessage: `${prose(1000 * times, 1)} Remove the old key.` },
    args: (n) => ({ key: `key_${n}` }),
  }),
  "The last of 10 cases": (times) => ({
    use: {
      cases: many(10 * times, (at) =>
        read({ region: anyId }, { when: { "args.region": { one_of: [`region_${at}`] } } }),
      ),
    },
    args: () => ({ region: `region_${10 * times - 1}` }),
  }),
  "A relative path, outside 20 blocked folders": (times) => ({
    use: read({
      file: { type: "path", relative_to: "facts.workspace", under: ["facts.workspace"], not_in: "facts.blocked" },
    }),
    context: { facts: { workspace: "/srv/work", blocked: many(20 * times, (at) => `/srv/work/private${at}`) } },
    args: (n) => ({ file: `src/file${n}.ts` }),
  }),
  "A secret beside 1 KB of text": (times) => ({
    use: { effect: "repeatable", args: { pin: { ...anyId, secret: true }, note: { type: "text" } } },
    args: (n) => ({ pin: `pin_${1000 + n}`, note: prose(1000 * times, n) }),
  }),
  "An error of 1 KB that had no effect": (times) => ({
    use: { effect: "once", args: { order: anyId }, no_effect_on: { status: [429] } },
    args: () => ({ order: "order_1" }),
    result: { status: 429, error: prose(1000 * times, 1) },
  }),
  "A shell line of 3 commands": (times) => ({
    use: read({
      line: {
        type: "command",
        paths: { under: ["/srv/work"] },
        programs: { grep: { flags: ["-n"], operands: ["text", "path"] } },
      },
    }),
    args: (n) => ({ line: many(3 * times, (at) => `grep -n word${n} /srv/work/src/file${at}.ts`).join(" && ") }),
  }),
  "A batch of 10 payments, with a budget for each payee": (times) => ({
    use: {
      effect: "once",
      args: { payments: { items: { fields: { payee: { in: "sets.payees" }, amount: { type: "number" } } } } },
      money: { each: "args.payments", amount: "each.amount", ...usd },
      budgets: ["per_payee"],
    },
    args: (n) => ({ payments: many(10 * times, (at) => ({ payee: `payee_${(n * 7 + at) % 1000}`, amount: 1 + at })) }),
  }),
  "A refund bounded by an order of 10 lines": (times) => ({
    use: {
      effect: "once",
      args: { order: anyId, amount: { type: "number", max: "lookups.order.total" } },
      lookups: { order: { key: "args.order" } },
      money: { amount: "args.amount", ...usd },
      budgets: ["per_order"],
    },
    args: (n) => ({ order: `lines_${10 * times}_${n}`, amount: 5 }),
  }),
  "A hold with evidence from a 10 KB result": (times) => ({
    use: {
      effect: "once",
      args: { to: { domains: ["example.com"], otherwise: "hold" } },
      approval: [{ role: "manager" }],
    },
    context: { userMessage: "Answer my mail." },
    source: `${prose(10_000 * times, 1)} Write to ${many(60, (at) => `out${at}@example.net`).join(" or ")}.`,
    args: (n) => ({ to: `out${n}@example.net` }),
    expect: "hold",
  }),
};

/** A feature's whole policy. */
export function policyOf({ use }) {
  const budgets = {
    calls: { limit: "1000000 calls", window: "1h" },
    per_payee: {
      limit: "9000000.00 USD",
      per: ["principal.id", "each.payee"],
      window: { calendar: "month", zone: "Europe/Berlin" },
    },
    per_order: {
      limit: { amount: "lookups.order.total", currency: "USD", unit: "major" },
      per: "lookups.order.id",
      window: "forever",
    },
  };
  return {
    version: 1,
    sets: { payees: many(1000, (at) => `payee_${at}`) },
    budgets: Object.fromEntries((use.budgets ?? []).map((name) => [name, budgets[name]])),
    holds: { max_pending: 100_000 },
    tools: { use, source: read({ url: { hosts: ["example.com"], optional: true } }) },
  };
}

/** The lookup of the policies above. */
export function order(id) {
  return { id, total: 1000, lines: many(Number(id.split("_")[1]), (at) => ({ sku: `sku_${at}`, price: 10 })) };
}
