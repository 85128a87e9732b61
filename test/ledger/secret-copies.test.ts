import { expect, test } from "vitest";
import { knownSecrets, maskerOf } from "../../src/approval/masking.js";
import { loadReadings } from "../../src/approval/readings.js";
import { attempt } from "../support/policy.js";
import { HOUR, onBothStores, openDesk, SAM } from "./stores.js";

const TEXT = { type: "text", optional: true };
const POLICY = {
  version: 1,
  sets: { payees: ["acct_listed"] },
  tools: {
    login: { effect: "once", identity: "all", args: { password: { ...TEXT, secret: true }, note: TEXT } },
    note: { effect: "once", identity: "all", args: { text: TEXT } },
    ask: { effect: "once", identity: "all", hold: "always", args: { text: TEXT } },
    search: { effect: "read", returns: "trusted", args: { text: TEXT } },
    pick: { effect: "read", args: { id: { in: "results.search.id" } } },
    pay: {
      effect: "once",
      args: {
        to: { pattern: "[\\w ./?=-]+" },
        listed: { in: "sets.payees", optional: true },
        count: { type: "integer", optional: true },
        pin: { ...TEXT, secret: true },
        confirm_pin: { pattern: "\\d+", optional: true },
      },
    },
    open: {
      effect: "read",
      args: { url: { hosts: ["a.example"], otherwise: "hold", remember: { by: "value", for: "1d" } } },
    },
  },
};
const TABLES = ["live", "claims", "holds", "log", "meta", "sources", "entries", "grants", "notices"];

onBothStores((store) => {
  /** Two processes' gates on one ledger, in one conversation unless the context says otherwise. */
  async function twoGates(policy = POLICY) {
    const first = await openDesk(store, { policy });
    const second = await openDesk(store, { policy, target: first.target, time: first.time });
    const requestOf =
      ({ gate }) =>
      (more = {}) =>
        gate.forRequest({ principal: { id: "ann" }, requestId: "r", conversationId: "c", ...more });
    return {
      ...second,
      here: requestOf(first),
      there: requestOf(second),
      stored: async () =>
        JSON.stringify(await Promise.all(TABLES.map((name) => first.sql(`SELECT * FROM scopegate_${name}`)))),
      records: async (filter) => (await second.gate.log.search(filter)).records,
    };
  }

  test("a copy in a later call or result is stored nowhere, in any case or grouping, and still replays", async () => {
    const { here, there, stored, records, gate } = await twoGates();
    await attempt(here(), "login", { password: "hush&Tell9", note: "HUSH&TELL9" });
    const args = { text: "It is Hush&tell 9, or ?p=hush%26tell9" };
    const result = { sent: args.text, id: 7 };
    expect(await there().guard("note", (given) => ({ sent: given.text, id: 7 }))(args)).toEqual(result);
    expect(await here().guard("note", () => "again")(args)).toEqual(result);
    expect(await attempt(there(), "ask", args)).toBe("deny invalid_value");
    expect(await attempt(there(), "open", { url: "https://b.example/hush%26Tell9" })).toBe("deny invalid_value");
    expect(await attempt(there(), "unlisted", { "hush&Tell9": ["hush&Tell9"] })).toBe("deny tool_not_in_scope");
    expect(await stored()).not.toMatch(/hush/i);

    const [settled, decided] = (await records({ tool: "note" })).filter(
      ({ decision }) => decision?.code !== "replayed",
    );
    expect(JSON.parse(decided.args)).toEqual({ text: "It is [secret], or ?p=[secret]" });
    expect(JSON.parse(settled.result).masked).toEqual({ sent: "It is [secret], or ?p=[secret]", id: 7 });
    expect([gate.reveal(decided).args, gate.reveal(settled).result].map((text) => JSON.parse(text))).toEqual([
      args,
      result,
    ]);
    const [login] = await records({ tool: "login", kind: "decision" });
    expect(JSON.parse(gate.reveal(login).args)).toEqual({ password: "[secret]", note: "HUSH&TELL9" });
    expect(await gate.log.verify()).toMatchObject({ intact: true });
  });

  test("a secret that is given as an argument's name is stored nowhere", async () => {
    const { here, there, stored } = await twoGates();
    await attempt(here(), "login", { password: "hushTell9" });
    expect(await attempt(there(), "note", { hushTell9: 1 })).toBe("deny unknown_argument");
    expect(await stored()).not.toContain("hushTell9");
  });

  test("a secret that is given as a tool's name is stored nowhere, and other names stay", async () => {
    const { here, there, stored, records } = await twoGates();
    await attempt(here(), "login", { password: "hushTell9" });
    expect(await attempt(there(), "hushTell9", {})).toBe("deny tool_not_in_scope");
    expect(await attempt(there(), "send_HUSHTELL9", "no object")).toBe("deny tool_not_in_scope");
    expect(await attempt(there(), "use_hushOther", { password: "hushOther" })).toBe("deny tool_not_in_scope");
    expect(await attempt(there(), "wire_money", {})).toBe("deny tool_not_in_scope");
    expect(await stored()).not.toMatch(/hush/i);
    expect((await records({ outcome: "deny" })).map(({ tool }) => tool)).toEqual([
      "wire_money",
      "use_[secret]",
      "send_[secret]",
      "[secret]",
    ]);
  });

  test("a call under a malformed context stores no text that could be a secret", async () => {
    const { here, there, stored, records } = await twoGates();
    await attempt(here(), "login", { password: "hushTell9" });
    for (const tool of ["hushTell9", "note"])
      expect(await attempt(there({ allowedTools: [] }), tool, { text: "hushTell9" })).toBe("deny missing_context");
    expect(await stored()).not.toMatch(/hush/i);
    expect(await records({ outcome: "deny" })).toMatchObject([
      { tool: "note", args: null },
      { tool: "[secret]", args: null },
    ]);
  });

  test("the digests of a call with a copy confirm no guess", async () => {
    const effectKey = async (password) => {
      const { here, sql } = await twoGates();
      await attempt(here(), "login", { password });
      await attempt(here(), "note", { text: "pin 4821" });
      return sql("SELECT effect_key, marks, idempotency_key FROM scopegate_claims WHERE tool = 'note'");
    };
    const [[plain], [keyed]] = [await effectKey("other"), await effectKey("4821")];
    for (const column of Object.keys(plain)) expect(keyed[column]).not.toBe(plain[column]);
  });

  test("a call that is made before and after its text becomes a secret runs once", async () => {
    const { here, there } = await twoGates();
    expect(await attempt(here(), "note", { text: "hushLater" })).toBe("ran");
    await attempt(here(), "login", { password: "hushLater" });
    expect(await attempt(there(), "note", { text: "hushLater" })).toBe("replayed");
  });

  test("with no conversation id, a principal's secrets are sought for an hour", async () => {
    const { here, there, stored, time } = await twoGates();
    await attempt(here({ conversationId: undefined }), "login", { password: "hushHour" });
    time.now += HOUR;
    await attempt(there({ conversationId: undefined, requestId: "r2" }), "note", { text: "hushHour" });
    expect(await stored()).not.toContain("hush");
  });

  test("calls that run side by side know of each other's secrets, and a preview teaches none", async () => {
    const { here, stored } = await twoGates();
    await here().preview({ tool: "login", args: { password: "acct_seen" } });
    const calls = [
      ["note", { text: "hushBoth" }],
      ["login", { password: "hushBoth" }],
      ["pay", { to: "acct_seen" }],
    ];
    expect(await Promise.all(calls.map(([tool, args]) => attempt(here(), tool, args)))).toEqual(["ran", "ran", "ran"]);
    expect(await stored()).not.toContain("hush");
  });

  test("evidence loses a secret that the user typed before any call carried it", async () => {
    const { here, there, stored, gate } = await twoGates();
    const userMessage = "Ask Bo, then log in with hushTyped.";
    const { holdId } = (await here({ userMessage }).admit({ tool: "ask", args: { text: "Bo" } })).decision;
    await attempt(there(), "login", { password: "hushTyped" });
    expect((await gate.holds.approve(holdId, SAM)).evidence.userMessages).toEqual([
      "Ask Bo, then log in with [secret].",
    ]);
    expect(await stored()).not.toContain("hush");
  });

  test.each([
    ["the payee", { to: "acct_thief", pin: "acct_thief" }],
    ["part of the payee", { to: "acct_thief", pin: "t_thief" }],
    ["a word of the payee", { to: "evil.example", pin: "evil" }],
  ])("a call is denied where a mask would hide %s", async (_, args) => {
    const { here } = await twoGates();
    const { decision } = await here().admit({ tool: "pay", args });
    expect(decision).toMatchObject({ outcome: "deny", code: "invalid_value", path: "args.to" });
  });

  test.each([
    ["summer", "/home/ann/summer.txt", "/home/ann/[secret].txt"],
    ["welcome", "a.example/welcome", "a.example/[secret]"],
    ["1234", "1234", "[secret]"],
    ["DE8937040044", "DE8937040044", "[secret]"],
  ])("an earlier secret %s does not bar %s, which the log can reveal", async (password, to, logged) => {
    const { here, there, records, gate } = await twoGates();
    await attempt(here(), "login", { password });
    expect(await attempt(there(), "pay", { to })).toBe("ran");
    const [record] = await records({ kind: "decision" });
    expect([record, gate.reveal(record)].map(({ args }) => JSON.parse(args).to)).toEqual([logged, to]);
  });

  test.each([
    ["a CVC in an address", { to: "123 Main St", pin: "123" }],
    ["a card's year in a date", { to: "2027-01-04", pin: "2027" }],
    ["a PIN inside a longer number", { to: "INV-482100", pin: "4821" }],
    ["a count that equals the PIN", { to: "a", count: 4821, pin: "4821" }],
    ["a listed payee", { to: "a", listed: "acct_listed", pin: "acct_listed" }],
    ["the name of an argument", { to: "a", listed: "acct_listed", pin: "listed" }],
  ])("%s is no copy: the call runs, and the log shows it", async (_, args) => {
    const { here, records } = await twoGates();
    expect(await attempt(here(), "pay", args)).toBe("ran");
    expect(JSON.parse((await records({ kind: "decision" }))[0].args)).toEqual({ ...args, pin: "[secret]" });
  });

  test("an argument that is named as a secret may repeat one, and a mistake is not taken for a secret", async () => {
    const { here, records } = await twoGates();
    expect(await attempt(here(), "login", { password: "x", payee: "acct_shop" })).toBe("deny unknown_argument");
    expect(await attempt(here(), "pay", { to: "acct_shop", pin: "4821", confirm_pin: "4821" })).toBe("ran");
    expect((await records({ kind: "decision" }))[0].args).toBe(
      '{"to":"acct_shop","pin":"[secret]","confirm_pin":"[secret]"}',
    );
  });

  test("evidence loses an earlier CVC that follows a grouped number", async () => {
    const { here, there, gate } = await twoGates();
    await attempt(here(), "login", { password: "737" });
    const request = there({ userMessage: "Expires 12/2029 737" });
    const { holdId } = (await request.admit({ tool: "ask", args: { text: "Bo" } })).decision;
    expect((await gate.holds.get(holdId)).evidence.userMessages).toEqual(["Expires 12/2029 [secret]"]);
  });

  test("an earlier PIN in a date or an id bars no hold, and a copy is denied by its argument's name", async () => {
    const { here, there } = await twoGates();
    await attempt(here(), "login", { password: "1225" });
    const ask = async (text) => (await there().admit({ tool: "ask", args: { text } })).decision;
    expect(await ask("ORD-1225, ordered 2026-12-25")).toMatchObject({ outcome: "hold" });
    expect(await ask("Her PIN is 1225.")).toMatchObject({
      outcome: "deny",
      path: "args.text",
      message: expect.stringMatching(/^args\.text repeats a secret .* Leave/),
    });
  });

  test.each(["c", undefined])("a rejection's note is stored without a secret (conversation: %s)", async (id) => {
    const { here, gate, stored, time } = await twoGates();
    const request = here({ conversationId: id });
    time.now += HOUR - 1;
    await attempt(request, "login", { password: "4000056655665556" });
    const held = async (text) => (await request.admit({ tool: "ask", args: { text } })).decision.holdId;
    const [first, second] = [await held("a"), await held("b")];
    const link = await gate.holds.link(second, { ...SAM, baseUrl: "https://gate.example" });
    time.now += 2 * HOUR;
    const note = "Card 4000 0566 5566 5556 is stolen";
    const rejected = [
      await gate.holds.reject(first, { ...SAM, note }),
      await gate.forService.links.answer(link.split("/").at(-1), "rejected", note),
    ];
    expect(rejected.map((hold) => hold.note)).toEqual(Array(2).fill("Card [secret] is stolen"));
    expect(await stored()).not.toContain("0566 5566");
  });

  test.each([false, true])("a result loses a secret that came while its call ran (remote: %s)", async (remote) => {
    const { here, there, gate, stored } = await twoGates();
    const call = { tool: "note", args: { text: "plain" } };
    const ticket = await there().admit(call, { remote });
    await attempt(here(), "login", { password: "hushMeanwhile" });
    const outcome = { status: "done", result: "audit: hushMeanwhile" };
    await (remote ? gate.settle(ticket.lease, outcome) : ticket.settle(outcome));
    expect(await stored()).not.toContain("hush");
    expect(await here().admit(call)).toMatchObject({ status: "replayed", result: outcome.result });
  });

  test("a remote call that another process settles keeps its result, and no secret", async () => {
    const { here, gate, stored } = await twoGates();
    for (const [tool, args] of [
      ["login", { password: "hushRemote" }],
      ["note", { text: "plain" }],
    ]) {
      const { lease } = await here().admit({ tool, args }, { remote: true });
      expect(lease.token).not.toContain("hush");
      await gate.renew(lease);
      await gate.settle(lease, { status: "done", result: { now: "hushRemote" } });
      expect(await here().admit({ tool, args })).toMatchObject({ status: "replayed", result: { now: "hushRemote" } });
    }
    expect(await stored()).not.toContain("hush");
  });

  test.each([false, true])("a mask does not let an echo pass for a tool's own word (remote: %s)", async (remote) => {
    const { here, gate } = await twoGates();
    await attempt(here(), "login", { password: "evil.ex" });
    const ticket = await here().admit({ tool: "search", args: { text: "evil.example" } }, { remote });
    const outcome = { status: "done", result: { id: ["evil.example", "good.example"] } };
    await (remote ? gate.settle(ticket.lease, outcome) : ticket.settle(outcome));
    expect(await attempt(here(), "pick", { id: "good.example" })).toBe("ran");
    expect(await attempt(here(), "pick", { id: "evil.example" })).toBe("deny value_not_allowed");
  });

  test("a host can mark a secret that the policy does not", async () => {
    const { note } = POLICY.tools;
    const unlock = { effect: "once", args: { pins: { items: { in: "facts.pin" } } } };
    const { here, stored } = await twoGates({ version: 1, tools: { note, unlock } });
    const secretPaths = [
      ["args", "pins", 0],
      ["facts", "pin"],
    ];
    const unlockWith = (pin) =>
      here({ facts: { pin: "hushRight" } }).admit({ tool: "unlock", args: { pins: [pin] } }, { secretPaths });
    expect([(await unlockWith("hushWrong")).status, (await unlockWith("hushRight")).status]).toEqual([
      "refused",
      "admitted",
    ]);
    expect(await attempt(here(), "note", { text: "hushRight" })).toBe("ran");
    expect(await stored()).not.toContain("hush");
  });

  test("under a policy with no secret, what a conversation has read is stored sealed", async () => {
    const { search, pick } = POLICY.tools;
    const { here, there, sql } = await twoGates({ version: 1, tools: { search, pick } });
    await attempt(here({ userMessage: "hello" }), "search", {}, { id: "4821" });
    expect(await attempt(there(), "pick", { id: "4821" })).toBe("ran");
    const bodies = (await sql("SELECT body FROM scopegate_sources")).map(({ body }) => Object.keys(JSON.parse(body)));
    expect(new Set(bodies.flat())).toEqual(new Set(["scopegate:sealed:2"]));
    expect(JSON.stringify(await sql("SELECT entry FROM scopegate_entries WHERE entry LIKE '%watch%'"))).toContain(
      "key",
    );
  });
});

await loadReadings();
const afterCall = (secret) => maskerOf([], knownSecrets(secret, String));

test.each([
  ["Tr0ub4dor@x!", "p=", "Tr0ub4dor%40x%21", "&q=%zz%ff"],
  ["open  sesame+1", "p=", "open++sesame%2B1", ""],
  ["a+b c/d@e", "", "a+b%20c/d@e", ""],
  ["Пароль2027", "", "\\u041f\\u0430\\u0440\\u043E\\u043b\\u044c2027", ""],
  ["Пароль😀", "%D0%B0%20", encodeURIComponent("пароль😀").toLowerCase(), "%D0%B0"],
  ["Grüße", '"a\\n', "Gr\\u00fc\\u00dfe", '"'],
  ["Grüße", "", "Gru\u0308ße", ""],
  ['50%41"a/b\\n', "", '50%41\\"a\\/b\\\\n', ""],
  ['50%41"a/b\\n', "", encodeURIComponent('50%41"a/b\\n'), ""],
  ['say"when', "%7B%22", "say%5C%22when", "%22%7D"],
  ['say"when', "", 'say\\\\\\"when', ""],
  ["R&D<ü>2027", "<b>", "R&amp;D&#x3c;&uuml;&#62;2027", "&nope;</b>"],
  ["R&D-2027", "", "R\\u0026amp;D-2027", ""],
  ['say"when', "&quot;", "say\\&quot;when", "&quot;"],
  ["a&amp;b-2027", "", "a&amp;b-2027", ""],
  ["4821", "", "4821", " NOW"],
  ["new_pass", "C:\\", "new_pass", ""],
  ["42abcdef", "100%", "42abcdef", ""],
  ["482193", "番号は", "４８２１９３", "です"],
  ["４８２１", "It is ", "4821", "."],
  ["我的密码", "他说", "我的密码", "是"],
  ["비밀번호", "", "비밀번호", "입니다"],
  ["4242424242424242", "", "4242–4242–4242–4242", ""],
  ["4821", "pin%3D", "4821", "%26a"],
  ["4821", "PIN-", "4821", ""],
  ["4821", "new_pin_", "4821", ""],
  ["4821", "cus_1 ", "4 8 2 1", ", 2 tries"],
  ["482193", "code: ", "482-193", ""],
  ["12.34", "", "12.34", ""],
])("the secret %s is found in %s%s%s", (secret, before, copy, after) => {
  const mask = afterCall(secret);
  expect(mask.apply(before + copy + after)).toBe(`${before}[secret]${after}`);
  expect(mask.longest).toBeGreaterThanOrEqual(copy.length);
});

test.each([
  ["1225", "2026-12-25, 12-25, 12.25.2026, 12.25, 1225.50, $1225"],
  ["1234", "ORD-1234 ord_1234 A1234 1234-B #1234 /orders/1234 555-1234 ORD%2D1234 ORD－１２３４"],
  ["1234", "4000 1234, or 1234 5678"],
  ["1500", "1500 USD, EUR 1500, 1500 €, 1500€, € 1500"],
  ["0000", "10:00:00 +0000"],
  ["261225", "2026-12-25 acct_99261225 2612.25"],
])("an earlier PIN %s is not found in %s", (pin, text) => {
  expect(afterCall(pin).apply(text)).toBe(text);
});

test("a secret that was stored with no hint is still found", () => {
  const [{ length, digest }] = knownSecrets("Hunter2", btoa);
  expect(maskerOf([], [{ length, digest }], btoa).apply("so hunter2.")).toBe("so [secret].");
});

test("text that is made to look like many secrets takes a bounded number of digests", () => {
  let digests = 0;
  const digest = (text) => {
    digests++;
    return text;
  };
  const known = Array.from({ length: 200 }, (_, at) => knownSecrets(`${"a".repeat(20 + at)}b`, digest)).flat();
  expect(maskerOf([], known, digest).apply(`${"a".repeat(200_000)}b`)).not.toContain("ab");
  expect(digests).toBeLessThan(200_000);
});
