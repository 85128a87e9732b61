import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scopegate } from "../support/cli.js";
import { folderWith } from "../support/folder.js";
import { attempt, gateFor } from "../support/policy.js";

const POLICY = `
version: 1
tools:
  balance: { effect: read }
  set_password:
    effect: once
    args:
      user: { type: text }
      password: { in: user_message, secret: true, otherwise: hold }
      options: { optional: true, other_args: allow, fields: { keys: { items: { type: text, secret: true } } } }
`;

test("a secret appears nowhere in the ledger or in events, however the call goes", async () => {
  const folder = folderWith();
  const events = [];
  const gate = await gateFor(POLICY, { ledger: join(folder, "ledger.db"), onEvent: (event) => events.push(event) });
  const context = { principal: { id: "u" }, requestId: "r", conversationId: "c", userMessage: "Set it to hushTyped9" };
  const request = gate.forRequest(context);
  const good = { user: "visible hushTyped9", password: "hushTyped9", options: { keys: ["hushNested"] } };

  await attempt(request, "balance", {});
  const seen = await request.guard("set_password", (args) => ({
    message: `Now ${args.password}`,
    coded: btoa(args.password),
  }))(good);
  expect(seen.message).toBe("Now hushTyped9");
  expect(await request.guard("set_password", () => "again")(good)).toEqual(seen);
  expect(await attempt(request, "set_password", { user: "x", password: "hushHeld" })).toBe("hold value_not_allowed");
  await attempt(request, "set_password", {
    user: "x",
    password: ["hushMistyped"],
    Password: "hushUnknown",
    options: '{"keys":["hushText"]}',
  });
  await attempt(request, "set_password", {
    user: "x",
    password: "x",
    options: { keys: [], other: { password: "hushOpen" } },
  });
  await attempt(request, "setPassword", { password: "hushOutOfScope" });
  const remote = await gate
    .forRequest({ ...context, requestId: "r2" })
    .admit({ tool: "set_password", args: good }, { remote: true });
  await gate.settle(remote.lease, { status: "done", result: "Now hushTyped9" });

  const stored = readdirSync(folder)
    .map((name) => readFileSync(join(folder, name), "latin1"))
    .join();
  expect(stored).toContain("visible [secret]");
  expect(stored + JSON.stringify(events)).not.toMatch(/hush|aHVzaFR5/);
});

test("a hold with a secret is approved for that secret, and used by repeating the call", async () => {
  const gate = await gateFor(POLICY);
  const request = gate.forRequest({ principal: { id: "u" }, requestId: "r" });
  const args = { user: "x", password: "hushHeld" };
  const { holdId } = (await request.admit({ tool: "set_password", args })).decision;
  await gate.holds.approve(holdId, { by: "operator" });
  await expect(request.resume(holdId, () => "ran")).rejects.toMatchObject({ decision: { code: "hold_not_resumable" } });
  expect(await attempt(request, "set_password", { ...args, password: "hushOther" })).toBe("hold value_not_allowed");
  expect(await attempt(request, "set_password", args)).toBe("ran");
});

test("a model cannot hide an argument from the approver by also sending it as a secret", async () => {
  const request = (await gateFor(POLICY)).forRequest({ principal: { id: "u" }, requestId: "r" });
  expect(await attempt(request, "set_password", { user: "the admin", password: "admin" })).toBe("deny invalid_value");
});

test("a secret is masked where another argument repeats it as a number", async () => {
  const gate = await gateFor(POLICY);
  const request = gate.forRequest({ principal: { id: "u" }, requestId: "r" });
  await attempt(request, "set_password", { user: "x", password: "987654", options: { keys: [], again: 987654 } });
  const records = [];
  for await (const { args } of gate.log.stream({})) records.push(args);
  expect(records.join()).toContain('"again":"[secret]"');
});

test("the command line masks a secret in a rejection's note", async () => {
  const ledger = join(folderWith(), "ledger.db");
  const charge = { effect: "once", identity: "all", hold: "always", args: { card: { type: "text", secret: true } } };
  const gate = await gateFor(JSON.stringify({ version: 1, tools: { charge } }), { ledger });
  const request = gate.forRequest({ principal: { id: "u" }, requestId: "r" });
  const { holdId } = (await request.admit({ tool: "charge", args: { card: "hushCard9" } })).decision;
  await scopegate(["holds", "reject", holdId, "--as", "sam", "--note", "hushCard9 is stolen", "--ledger", ledger]);
  expect((await gate.holds.get(holdId)).note).toBe("[secret] is stolen");
});

test("the command line reveals a copy when asked, and never the secret argument", async () => {
  const ledger = join(folderWith(), "ledger.db");
  const gate = await gateFor(POLICY, { ledger });
  const request = gate.forRequest({ principal: { id: "u" }, requestId: "r", userMessage: "hushTyped9" });
  await attempt(request, "set_password", { user: "HUSHTYPED9", password: "hushTyped9" });
  const show = async (...flags) => (await scopegate(["log", "show", "--json", "--ledger", ledger, ...flags])).stdout;
  expect(await show()).not.toMatch(/hush/i);
  expect((await show("--reveal")).match(/hush\w+/gi)).toEqual(["HUSHTYPED9"]);
});
