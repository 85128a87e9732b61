import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { checkPolicy } from "../../src/authoring/check/check-policy.js";
import { Draft } from "../../src/authoring/init/draft.js";
import { draftPolicy } from "../../src/authoring/init/draft-policy.js";
import { interview } from "../../src/authoring/init/interview.js";
import { readToolList, toolDefinitions } from "../../src/authoring/tool-list.js";
import { decide } from "../../src/decision/index.js";
import { loadPolicy } from "../../src/policy/load.js";
import { root, scopegate } from "../support/cli.js";
import { folderWith } from "../support/folder.js";

const string = { type: "string" };
const object = (properties, required = Object.keys(properties)) => ({ type: "object", properties, required });
const draftOf = (...tools) => draftPolicy(new Draft(toolDefinitions(tools)), "schema.json");
const load = (text) => loadPolicy(join(folderWith({ "p.yaml": text }), "p.yaml"));
const uncommented = (draft) => draft.replace(/(?<=^(tools|groups):\n)[\s\S]*/m, (tools) => tools.replace(/^# /gm, ""));
const rulesOf = (name, inputSchema) => parse(uncommented(draftOf({ name, inputSchema }))).tools[name];
const described = (description) => ({ type: "string", description });
const context = { principal: { id: "u", org: "acme" }, requestId: "r" };

/** Answers at the prompt with the first of `answers` whose pattern the question matches, and uses that one up. */
async function interviewed(tools, answers) {
  const draft = new Draft(toolDefinitions(tools));
  const said = [];
  const ask = async (question) => {
    const index = answers.findIndex(([pattern]) => pattern.test(question));
    if (index < 0) throw new Error(`Nothing answers: ${question}`);
    return answers.splice(index, 1)[0][1];
  };
  await interview(draft, { ask, say: (text) => said.push(text) }, root, false);
  expect(answers).toEqual([]);
  const policy = await load(draftPolicy(draft, "schema.json"));
  expect(checkPolicy(policy, toolDefinitions(tools))).toMatchObject({ problems: [], warnings: [] });
  return { policy, said, outcome: (tool, args) => decide(policy, { tool, args }, context).outcome };
}

const payout = object({ account: string, amount: { type: "integer", description: "In cents" }, currency: string });

test.each([
  ["an MCP result", { tools: [{ name: "send_payout", inputSchema: payout }] }],
  ["a JSON-RPC response", { jsonrpc: "2.0", id: 1, result: { tools: [{ name: "send_payout", inputSchema: payout }] } }],
  ["OpenAI chat tools", [{ type: "function", function: { name: "send_payout", parameters: payout } }]],
  ["OpenAI response tools", [{ type: "web_search" }, { type: "function", name: "send_payout", parameters: payout }]],
  ["an Anthropic request", { model: "m", tools: [{ name: "send_payout", input_schema: payout }] }],
  ["one definition", { name: "send_payout", input_schema: payout }],
])("reads %s", async (_, list) => {
  const tools = await readToolList(join(folderWith({ "t.json": JSON.stringify(list, null, "\t") }), "t.json"));
  expect(tools.map(({ name, args }) => [name, ...args.fields.keys()])).toEqual([
    ["send_payout", "account", "amount", "currency"],
  ]);
});

test.each([
  [{ tools: [{ name: "a" }], nextCursor: "2" }, "one page of a longer list"],
  [{ server: "a" }, "no list of tools"],
  [[{ name: "a" }, { title: "b" }], "not a tool with a name"],
  [[], "has no tools"],
])("refuses %j", async (list, message) => {
  await expect(readToolList(join(folderWith({ "t.json": JSON.stringify(list) }), "t.json"))).rejects.toThrow(message);
});

test("a tool stays closed until it is uncommented and every question is answered", async () => {
  const tool = { name: "send_payout", inputSchema: payout, annotations: { readOnlyHint: true } };
  const draft = draftOf(tool);
  expect((await load(draft)).tools.size).toBe(0);
  const withAccounts = (text) => text.replace("one_of: []", "one_of: [acct_1]");
  const withCeiling = (text) => text.replace("max: []", "max: [5.00 USD]");
  await expect(load(withAccounts(uncommented(draft)))).rejects.toThrow('"max" is empty');
  await expect(load(withCeiling(uncommented(draft)))).rejects.toThrow('"one_of" is empty');

  const policy = await load(withAccounts(withCeiling(uncommented(draft))));
  expect(policy.tools.get("send_payout").cases[0].effect).toBe("once");
  expect(checkPolicy(policy, toolDefinitions([tool])).problems).toEqual([]);
  const pay = (amount) =>
    decide(policy, { tool: tool.name, args: { account: "acct_1", amount, currency: "usd" } }, context);
  expect([pay(500).code, pay(501).code]).toEqual(["allowed", "over_ceiling"]);
});

test.each([
  ["to", { type: "array", items: { type: "string", format: "email" } }],
  ["url", string],
  ["path", string],
  ["order_id", { type: "integer" }],
  ["options", { type: "object" }],
  ["rows", { type: "array" }],
  ["value", {}],
  ["either", { type: ["string", "number"] }],
])("an unanswered question about %s does not load", async (name, schema) => {
  const draft = uncommented(draftOf({ name: "act", inputSchema: object({ [name]: schema }) }));
  expect(draft).toMatch(/# DECIDE/);
  await expect(load(draft)).rejects.toThrow("Found");
});

test("a tool with nothing to decide loads once it is uncommented", async () => {
  const tools = [{ name: "get_time" }, { name: "post_note", inputSchema: object({ title: string, body: string }) }];
  expect([...(await load(uncommented(draftOf(...tools)))).tools.keys()]).toEqual(["get_time", "post_note"]);
});

test("guesses types through references and nullable unions", () => {
  const { args } = rulesOf("list_things", {
    ...object(
      {
        order: { $ref: "#/$defs/Order" },
        limit: { anyOf: [{ type: "integer", minimum: 1, maximum: 50 }, { type: "null" }] },
        since: { type: ["string", "null"], format: "date" },
        apiKey: string,
      },
      ["order", "since", "apiKey"],
    ),
    $defs: { Order: { enum: ["asc", "007", "true"] } },
  });
  expect(args).toEqual({
    order: { type: "string", one_of: ["asc", "007", "true"] },
    limit: { type: "integer", min: 1, max: 50, optional: true },
    since: { type: "date", optional: true },
    apiKey: { type: "text", secret: true },
  });
});

test("finds a nested amount, and does not guess its unit", () => {
  const rule = rulesOf("refund", object({ parameters: object({ amount: string, fee: { type: "number" } }, []) }, []));
  expect(rule.money).toEqual({ amount: "args.parameters.amount", currency: null, unit: null, max: [] });
  expect(rule.args.parameters).toEqual({
    type: "object",
    fields: { amount: { type: "decimal" }, fee: { type: "number", min: 0, max: [], optional: true } },
  });
  expect(rulesOf("list_charges", object({ amount: { type: "number" } })).money).toBeUndefined();
});

const where = { owner: string, repo: string };
const FORGE = [
  ...["get_issue", "list_tags", "get_file"].map((name) => ({
    name,
    inputSchema: object({ ...where, ref: string, state: { enum: [name, "open"] } }, ["owner", "repo"]),
  })),
  { name: "list_teams", inputSchema: object({ org: string }) },
  { name: "search_code", inputSchema: object({ query: string, owner: string }, ["query"]) },
  { name: "create_branch", inputSchema: object({ ...where, branch: string }) },
  { name: "delete_file", inputSchema: object({ ...where, branch: string, path: string }) },
  { name: "fork", inputSchema: object({ ...where, organization: string }, ["owner", "repo"]) },
];

test("a question is asked once, like tools share a rule, and only open tools need answers", async () => {
  const draft = draftOf(...FORGE);
  expect(draft.match(/(?<=^[# ]+)\w+(?=: .*# DECIDE)/gm)).toEqual(["owner", "repo", "branch", "path"]);
  expect(parse(uncommented(draft)).groups.map(({ tools }) => tools)).toEqual([["get_issue", "list_tags", "get_file"]]);
  expect((await load(draft)).warnings).toEqual([]);
  const withReads = draft.replace(/(?<=^groups:\n)[\s\S]*/m, (groups) => groups.replace(/^# /gm, ""));
  await expect(load(withReads)).rejects.toThrow("Found 2 problems");
  expect((await load(withReads.replace(/(owner|repo): .*/g, (line) => line.replace("[]", "[a]")))).tools.size).toBe(3);
});

test("four answers open the reads of one organisation, and nothing that reaches past it", async () => {
  const { outcome, said } = await interviewed(FORGE, [
    [/Which should be open/, "some"],
    [/Which should be open/, "r"],
    [/Nothing keeps search_code to one owner/, ""],
    [/^owner/, "sets.none"],
    [/^owner/, "acme, acme-labs"],
    [/^repo/, "any"],
  ]);
  expect(said.slice(1)).toEqual(["Answer none or reads or all.", expect.stringContaining('"none" is not defined')]);
  expect([
    outcome("get_file", { owner: "acme-labs", repo: ".github", ref: "feature/a b" }),
    outcome("list_teams", { org: "acme" }),
    outcome("get_file", { owner: "acme", repo: "site", ref: "../../../other/site" }),
    outcome("get_file", { owner: "acme", repo: "../other" }),
    outcome("list_teams", { org: "other" }),
    outcome("search_code", { owner: "acme", query: "org:other" }),
    outcome("create_branch", { owner: "acme", repo: "site", branch: "a" }),
  ]).toEqual(["allow", "allow", "hold", "deny", "deny", "deny", "deny"]);
});

test("an answer may be a reference or hold, and an empty one closes what needs it", async () => {
  const { policy, outcome } = await interviewed(
    [...FORGE, { name: "send_payout", inputSchema: payout }],
    [
      [/Which should be open/, "all"],
      [/^owner/, "principal.org"],
      [/^repo/, "site"],
      [/^branch/, "hold"],
      [/^path/, ""],
      [/^account/, "acct_1"],
      [/most for one call/, "1,000 USD"],
      [/most for one call/, "5.00 USD, 4.00 EUR"],
    ],
  );
  const inSite = { owner: "acme", repo: "site" };
  expect(policy.tools.has("delete_file")).toBe(false);
  expect([
    outcome("fork", inSite),
    outcome("fork", { ...inSite, organization: "other" }),
    outcome("create_branch", { ...inSite, branch: "a" }),
    outcome("search_code", { query: "a" }),
    outcome("send_payout", { account: "acct_1", amount: 400, currency: "EUR" }),
    outcome("send_payout", { account: "acct_1", amount: 401, currency: "EUR" }),
  ]).toEqual(["allow", "deny", "hold", "deny", "allow", "deny"]);
});

test("names and message ids are no addresses, a list in a string is a list, and reply_all waits", async () => {
  const properties = {
    to: described("Comma-separated email addresses."),
    from_name: described("The sender's display name."),
    in_reply_to: described("Message-ID of the email being answered."),
    reply_all: { type: "boolean" },
    file_paths: described("Files, separated by commas."),
    body: string,
  };
  const { outcome } = await interviewed(
    [{ name: "send_mail", inputSchema: object(properties, ["to"]) }],
    [
      [/Which should be open/, "all"],
      [/^recipient/, "example.com"],
      [/^in_reply_to/, "any"],
      [/^writable/, "/srv/out"],
    ],
  );
  const send = (args) => outcome("send_mail", { to: "a@example.com, b@example.com", ...args });
  expect([
    send({
      from_name: "Ann Lee",
      in_reply_to: "<1@other.test>",
      file_paths: "/srv/out/a,/srv/out/b",
      reply_all: false,
    }),
    send({ to: "a@example.com, b@other.test" }),
    send({ reply_all: true }),
  ]).toEqual(["allow", "deny", "hold"]);
  expect(rulesOf("upload", object({ file_paths: described("Comma-separated paths.") })).args.file_paths).toEqual({
    type: "list",
    separator: ",",
    items: { type: "path", under: [] },
  });
  expect(rulesOf("upload", object({ file_paths: string })).args.file_paths).toEqual({ type: "string", one_of: [] });
});

test.each([
  ["execute_sql", "query", string],
  ["query_logs", "query", described("A read-only SQL query")],
  ["run", "code", string],
  ["get_rows", "statement", string],
])("%s asks about the text that it runs", (name, argument, schema) => {
  expect(rulesOf(name, object({ [argument]: schema })).args[argument]).toEqual({ type: "string", one_of: [] });
});

test.each([
  ["get_workflow_run", "read"],
  ["issue_read", "read"],
  ["get_or_create_user", "once"],
  ["find_and_replace", "repeatable"],
  ["mark_all_read", "once"],
  ["move_file", "once"],
])("%s is guessed to be %s", (name, effect) => {
  expect(rulesOf(name, object({})).effect).toBe(effect);
});

test.each([
  ["company_id", true],
  ["bucket", false],
])("among tools that all take a %s, a path is one of this machine: %s", (owner, isLocal) => {
  const tools = ["get_report", "read_report", "export_report"].map((name) => ({
    name,
    inputSchema: object({ [owner]: string, ...(name !== "get_report" && { path: string }) }),
  }));
  expect(/under:/.test(draftOf(...tools))).toBe(isLocal);
});

test("where a name and a server disagree about a repeat, the draft says so", async () => {
  const tool = (name, idempotentHint) => ({
    name,
    inputSchema: object({ path: string, text: string }),
    annotations: { idempotentHint },
  });
  const tools = JSON.stringify([tool("edit_file", false), tool("create_directory", true)]);
  const { stdout } = await scopegate(["init", "tools.json", "--output", "-"], {
    cwd: folderWith({ "tools.json": tools }),
  });
  expect(stdout).toContain(
    "effect: repeatable # CHECK: guessed from the name, though the server claims that a repeat does more",
  );
  expect(stdout).toContain(
    "effect: once # CHECK: guessed from the name, though the server claims that a repeat does nothing",
  );
});

test("a ceiling goes on the payment, and never on a sum beside it", () => {
  const sum = object({ currency_code: string, value: string });
  const number = { type: "number" };
  expect(rulesOf("create_refund", object({ amount: sum })).money).toMatchObject({
    amount: "args.amount.value",
    currency: "args.amount.currency_code",
  });
  const items = { type: "array", items: object({ name: string, quantity: number, itemCost: number }) };
  const order = object({ currencyCode: string, items, shippingCost: number }, []);
  expect(rulesOf("create_order", order).money).toMatchObject({
    each: "args.items",
    amount: "each.itemCost",
    times: "each.quantity",
    currency: "args.currencyCode",
  });
  const plan = rulesOf("update_plan", object({ setup_fee: sum, setup_fee_failure_action: string }));
  expect([plan.money, plan.args.setup_fee.fields.value]).toEqual([undefined, { type: "decimal", min: 0, max: [] }]);
  const unclear = rulesOf("create_order", object({ unit_price: number, list_price: number, shippingCost: number }));
  expect([unclear.money, unclear.hold, unclear.args.shippingCost.max]).toEqual([undefined, "always", []]);
});

test("--open and --answer give a policy with no prompt", async () => {
  const cwd = folderWith({ "t.json": JSON.stringify(FORGE) });
  const init = (...answers) => scopegate(["init", "t.json", "--open", "reads", ...answers], { cwd });
  expect((await init("--answer", "ownr=acme")).stderr).toContain('Did you mean "owner"?');
  expect((await init("--answer", "owner=acme", "--answer", "repo=any")).stdout).toContain("8 tools, 4 of them open");
  expect((await loadPolicy(join(cwd, "scopegate.yaml"))).tools.size).toBe(4);
});

test("a schema that refers to itself gives a draft of bounded size", () => {
  const inputSchema = object(Object.fromEntries([..."abcdefghij"].map((name) => [name, { $ref: "#" }])));
  expect(draftOf({ name: "tree", inputSchema }).length).toBeLessThan(3_000_000);
  expect(rulesOf("loop", { allOf: [{ $ref: "#" }, { $ref: "#" }] }).args).toEqual({});
});

test("nothing that a server writes can add to the policy, before or after it is uncommented", () => {
  const pieces = [
    "\n",
    "\r",
    "\u2028",
    "\u0085",
    "\0",
    "\ud800",
    "#",
    '"',
    "\\",
    ": ",
    "}",
    "<<",
    "  evil: {}",
    "a",
    "1",
  ];
  const text = fc.array(fc.constantFrom(...pieces), { minLength: 1 }).map((parts) => parts.join(""));
  const property = fc.property(text, text, text, text, (name, description, argument, choice) => {
    const draft = draftOf({ name, description, inputSchema: object({ [argument]: { enum: [choice], description } }) });
    expect(draft).not.toMatch(/[^\n -~…]/);
    expect(parse(draft)).toEqual({ version: 1, tools: null });
    expect(parse(uncommented(draft), { merge: true }).tools).toEqual({
      [name]: { effect: "once", args: { [argument]: { type: "string", one_of: [choice] } } },
    });
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});

test("init lists a real server's tools, and never replaces a file unasked", async () => {
  const cwd = folderWith();
  const server = [
    process.execPath,
    join(root, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"),
    cwd,
  ];
  expect((await scopegate(["init", "--", ...server], { cwd })).stdout).toContain("14 tools, all closed");
  const written = readFileSync(join(cwd, "scopegate.yaml"), "utf8");
  expect(parse(written).rules.writable).toEqual({ type: "path", under: [] });
  expect(await scopegate(["init", "other.json"], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("exists already"),
  });
  expect(readFileSync(join(cwd, "scopegate.yaml"), "utf8")).toBe(written);
});

const listOf = (items, description?) => ({ type: "array", items, description });
const guessed = (name, schema, description = "") =>
  parse(uncommented(draftOf({ name: "act", description, inputSchema: object({ [name]: schema }) }))).tools.act.args[
    name
  ];

test.each([
  ["notify", listOf(described("Email address")), "email"],
  ["notify", listOf(string, "A list of e-mail addresses to tell."), "email"],
  ["contact", described("Email of the buyer"), "email"],
  ["attachments", listOf(described("File path")), "path"],
  ["input", described("Absolute path to the report"), "path"],
  ["dest", described("Where to save the file"), "path"],
  ["image", described("The URL of the picture"), "url"],
  ["to", described("Recipients, comma separated"), "email", "Email invoice"],
  ["to", described("Recipients, comma separated"), "string", "Send a text message"],
  ["to", string, "string", "Move funds and email a receipt"],
  ["parent", described("The email to answer"), "string"],
  ["folder_id", described("The folder"), "string"],
  ["selector", described("JSON path of the field"), "string"],
  ["body", described("Text with a URL"), "text"],
])("%s, as %j, has the type %s", (name, schema, type, about = "") => {
  const rule = guessed(name, schema, about);
  expect((rule.items ?? rule).type).toBe(type);
});

test.each([
  ["credit", { type: "number" }, "", []],
  ["grant", { type: "integer", description: "How much, in cents" }, "", []],
  ["value", { type: "number" }, "Give store credit in dollars", []],
  ["amounts", listOf({ type: "number" }), "", []],
  ["days", { type: "integer" }, "Give store credit in dollars", undefined],
  ["value", { type: "number" }, "Set the volume", undefined],
])("a number that may be money is a question: %s, as %j, of %j", (name, schema, about, max) => {
  const rule = guessed(name, schema, about);
  expect((rule.items ?? rule).max).toEqual(max);
});
