import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test, vi } from "vitest";
import { createGate, loadPolicy } from "../../src/index.js";
import { Credentials, loadTokens } from "../../src/server/credentials.js";
import { Courier } from "../../src/server/notices/courier.js";
import { slackTo } from "../../src/server/notices/slack.js";
import { webhookTo } from "../../src/server/notices/webhook.js";
import { startService } from "../../src/server/service.js";
import { HOUR, MINUTE, onBothStores } from "../ledger/stores.js";
import { clientOf } from "../server/harness.js";
import { folderWith } from "../support/folder.js";
import { FAY, MARIA, openShop, payment, shopPolicy } from "./desk.js";

const SECRET = `whsec_${btoa("a key of thirty-two characters..")}`;
const tokenOf = (name) => `${name}-token-for-the-tests`;
const OPERATORS = {
  everyone: tokenOf("everyone"),
  gail: { token: tokenOf("gail"), roles: ["manager"], tenants: ["globex"] },
};
const eventually = (check) => vi.waitFor(check, { timeout: 20_000 });

/** A service of its own on a desk's ledger, as `scopegate serve` is beside an agent. */
async function serving({ target, time }, options = {}) {
  const file = join(
    folderWith({ "c.json": JSON.stringify({ version: 1, host: tokenOf("host"), operators: OPERATORS }) }),
    "c.json",
  );
  chmodSync(file, 0o600);
  const policy = await loadPolicy(shopPolicy());
  const service = await startService({
    openGate: (onEvent) => createGate({ policy, ledger: target, clock: () => time.now, onEvent }),
    credentials: new Credentials(await loadTokens(file, {})),
    port: 0,
    onError() {},
    ...options,
  });
  onTestFinished(() => service.stop());
  return { ...service, as: (token) => clientOf(service.url, token) };
}

/** Records posts. `respond` may leave one unanswered. */
async function receiver(respond = (response) => response.end()) {
  const state = { posts: [], respond };
  const server = createServer(async (request, response) => {
    const body = await text(request);
    state.posts.push({ body, headers: request.headers, ...JSON.parse(body) });
    state.respond(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(state, { url: `http://127.0.0.1:${server.address().port}/hook` });
}

onBothStores((store) => {
  test("a webhook hears once of a hold, and of an approval, that ran out", async () => {
    const desk = await openShop(store);
    const { posts, url } = await receiver();
    const courier = await Courier.start(webhookTo(url, SECRET), { gate: desk.gate, publicUrl: "/", onError() {} });
    onTestFinished(() => courier.stop());
    const ids = [await desk.holdId("r1", "pay", payment(2000)), await desk.holdId("r2", "pay", payment(2001))];
    await desk.gate.holds.approve(ids[1], { by: MARIA });
    await eventually(() => expect(posts).toHaveLength(3));
    desk.time.now += 72 * HOUR;
    await eventually(() => expect(posts).toHaveLength(5));
    const told = posts.slice(3).map(({ type, data }) => `${type} ${data.hold.id} ${data.hold.status}`);
    expect(told.sort()).toEqual(ids.map((id) => `hold.expired ${id} expired`));
    await desk.gate.log.prune({});
    await eventually(async () => expect(await desk.sql("SELECT * FROM scopegate_notices")).toEqual([]));
    expect(posts).toHaveLength(5);
  });

  test("a link shows one hold, answers it once as its approver, and stops when altered or expired", async () => {
    const desk = await openShop(store);
    const id = await desk.holdId("r1", "pay", payment(20_000));
    await expect(desk.gate.holds.link(id, { by: MARIA })).rejects.toThrow(/scopegate serve/);
    const service = await serving(desk);
    const linkFor = async (by, more = {}, holdId = id) => {
      const [base, token] = (await desk.gate.holds.link(holdId, { by, ...more })).split("#/answer/");
      expect(base).toBe(`${service.url}/`);
      return token;
    };
    await expect(linkFor("sam")).rejects.toMatchObject({ code: "not_permitted" });
    await expect(linkFor({ ...MARIA, tenants: ["globex"] })).rejects.toMatchObject({ code: "not_found" });
    const [token, brief, stale] = [await linkFor(MARIA), await linkFor(FAY, { expiresInMs: HOUR }), await linkFor(FAY)];
    expect(JSON.stringify(await desk.sql("SELECT * FROM scopegate_holds"))).not.toContain(token.slice(-43));

    const head = await desk.gate.log.head();
    const opened = (await service.as(token).get("/v1/link")).body;
    expect(opened).toMatchObject({
      used: false,
      operator: MARIA,
      hold: { id, evidence: { rules: [{ path: "args.amount" }] } },
    });
    expect(await desk.gate.log.head()).toBe(head);
    for (const path of ["/v1/holds", `/v1/holds/${id}`, "/v1/log"])
      expect((await service.as(token).get(path)).status).toBe(401);

    const other = await desk.holdId("r1", "pay", payment(500));
    const altered = [token.replace(id, other), token.slice(0, -1), `${token.slice(0, -5)}AAAAA`];
    desk.time.now += HOUR;
    for (const bad of [...altered, brief]) {
      expect([
        (await service.as(bad).get("/v1/link")).status,
        (await service.as(bad).post("/v1/link/approve")).status,
      ]).toEqual([401, 401]);
    }

    const statuses = await Promise.all(
      [1, 2, 3].map(async () => (await service.as(token).post("/v1/link/approve")).status),
    );
    expect(statuses.toSorted()).toEqual([200, 409, 409]);
    expect((await service.as(token).post("/v1/link/reject")).status).toBe(409);
    expect((await service.as(token).get("/v1/link")).body).toMatchObject({
      used: true,
      hold: { status: "pending", answers: [{ by: "maria" }] },
    });

    for (const by of [FAY, { ...FAY, id: "finn" }]) await desk.gate.holds.approve(id, { by });
    expect((await service.as(stale).post("/v1/link/reject", { note: "Late" })).status).toBe(409);
    expect((await desk.gate.holds.get(id)).status).toBe("approved");
  });

  test("a webhook hears of holds, answers and unknown outcomes from another process, signed and with no evidence", async () => {
    const desk = await openShop(store, { leaseMs: MINUTE });
    const hook = await receiver();
    const service = await serving(desk, {
      destinations: [webhookTo(hook.url, SECRET)],
      publicUrl: "https://gate.example.com/sg",
    });
    await serving(desk, { destinations: [webhookTo(hook.url, SECRET)], publicUrl: "https://gate.example.com/sg" });
    const request = desk.gate.forRequest({
      principal: { id: "ann" },
      requestId: "r0",
      conversationId: "c1",
      userMessage: "private words",
    });
    const { holdId } = (await request.admit({ tool: "pay", args: payment(20_000) })).decision;
    await desk.gate.holds.link(holdId, { by: MARIA });
    await desk.gate.holds.approve(holdId, { by: MARIA });
    await service.as(tokenOf("everyone")).post(`/v1/holds/${holdId}/reject`);
    await desk.run("r1", "pay", payment(1), { status: "unknown" });
    await desk.admit("r2", "pay", payment(2), { remote: true });
    const allPosted = () =>
      eventually(async () =>
        expect(await desk.sql("SELECT id FROM scopegate_notices WHERE due_at IS NOT NULL")).toEqual([]),
      );
    // A post that is under way when the clock jumps would be taken for lost, and made again.
    await allPosted();
    desk.time.now += MINUTE;

    const types = ["call.unknown", "call.unknown", "hold.answered", "hold.created", "hold.partly_approved"];
    await eventually(() => expect(hook.posts.map(({ type }) => type).sort()).toEqual(types));
    for (const { body, headers } of hook.posts) {
      expect(new Webhook(SECRET).verify(body, headers)).toEqual(JSON.parse(body));
      expect(body).not.toMatch(/private words|evidence|sg_link/);
    }
    expect(hook.posts.find(({ type }) => type === "hold.answered").data).toMatchObject({
      url: `https://gate.example.com/sg/#/holds/${holdId}`,
      hold: { status: "rejected", conversationId: "c1" },
    });
    await allPosted();
    expect(hook.posts).toHaveLength(5);
  });

  test("a notice outlasts a receiver that is down, failing or slow, and a restart", async () => {
    const desk = await openShop(store);
    const hook = await receiver((response) => response.destroy());
    const errors = [];
    const start = () =>
      Courier.start(webhookTo(hook.url, SECRET), {
        gate: desk.gate,
        publicUrl: "",
        postTimeoutMs: 300,
        onError: (error) => errors.push(error),
      });
    await (await start()).stop();
    await desk.holdId("r1", "pay", payment(500));

    const first = await start();
    const failures = [(response) => response.writeHead(302, { location: hook.url }).end(), () => {}, () => {}];
    for (const [tries, failure] of failures.entries()) {
      await eventually(async () =>
        expect(await desk.sql("SELECT tries FROM scopegate_notices")).toMatchObject([
          { tries: expect.toSatisfy((n) => Number(n) === tries + 1) },
        ]),
      );
      // Calls go on meanwhile.
      expect(await desk.code(`r${tries}`, "pay", payment(1))).toBe("allowed");
      hook.respond = failure;
      desk.time.now += MINUTE;
    }
    await eventually(() => expect(hook.posts).toHaveLength(4));
    await first.stop();

    hook.respond = (response) => response.end();
    const second = await start();
    await eventually(async () => expect(await desk.sql("SELECT id FROM scopegate_notices")).toEqual([]));
    await second.stop();
    expect(hook.posts).toHaveLength(5);
    expect(new Set(hook.posts.map(({ headers }) => headers["webhook-id"])).size).toBe(1);
    expect(errors).toMatchObject([{ message: expect.stringContaining("cannot be reached") }]);
  });

  test("a destination that nobody serves any more is forgotten, with its notices", async () => {
    const desk = await openShop(store);
    await desk.gate.forService.mailbox("gone");
    await desk.holdId("r1", "pay", payment(500));
    expect(await desk.sql("SELECT id FROM scopegate_notices")).toHaveLength(1);
    desk.time.now += 8 * 24 * HOUR;
    await desk.gate.log.prune({});
    await desk.holdId("r2", "pay", payment(600));
    expect(await desk.sql("SELECT id FROM scopegate_notices")).toEqual([]);
  });

  test("on no route does an operator of one tenant read or change anything of another", async () => {
    const desk = await openShop(store);
    const theirs = { principal: { id: "ann-of-acme", tenant: "acme" } };
    const holdId = await desk.holdId("acme-request", "pay", payment(777), theirs);
    const { lease } = await desk.run("acme-request-2", "pay", payment(7), { ...theirs, status: "unknown" });
    const ownId = await desk.holdId("r1", "pay", payment(500), { principal: { id: "bo", tenant: "globex" } });
    const service = await serving(desk);
    const [gail, everyone] = ["gail", "everyone"].map((name) => service.as(tokenOf(name)));
    const { paths } = (await gail.get("/openapi.json")).body;
    const head = await desk.gate.log.head();

    const bodies = [
      undefined,
      { outcome: "done" },
      { tenant: "acme" },
      { ids: [holdId] },
      { tenant: "acme", name: "daily", per: "ann-of-acme", amount: "1.00 EUR" },
    ];
    const queries = ["", "?tenant=acme", "?principal=ann-of-acme", "?text=acme", "?tenants=acme", "?record=0-1"];
    let shownToEveryone = 0;
    for (const [path, operations] of Object.entries<object>(paths)) {
      for (const method of Object.keys(operations)) {
        for (const target of new Set([holdId, lease.callId].map((id) => path.replace("{id}", id)))) {
          const tries =
            method === "get" ? queries.map((query) => [target + query]) : bodies.map((body) => [target, body]);
          for (const [url, body] of tries) {
            const answer = await gail.send(method, url, body);
            const shown = JSON.stringify(answer.body).replace(/There is no (hold|call) \w+/, "");
            expect(shown, `${method} ${url}`).not.toMatch(new RegExp(`acme|77700|${holdId}|${lease.callId}`));
          }
          if (method === "get" && JSON.stringify((await everyone.get(target)).body).includes("acme")) shownToEveryone++;
        }
      }
    }
    expect(shownToEveryone).toBeGreaterThanOrEqual(6);
    expect(await desk.gate.log.head()).toBe(head);
    expect((await gail.get("/v1/summary")).body).toMatchObject({
      pendingHolds: 1,
      unknownCalls: 0,
      tenants: ["globex"],
    });
    expect((await gail.get("/v1/activity")).body.counts).toMatchObject([{ outcome: "hold", count: 1 }]);
    for (const path of ["/metrics", "/v1/log/chain"]) expect((await gail.get(path)).status).toBe(403);
    expect((await everyone.post(`/v1/holds/${ownId}/approve`)).body.error.code).toBe("not_permitted");
    expect((await gail.post(`/v1/holds/${ownId}/approve`, { expect: "pending" })).body.hold.status).toBe("approved");
    expect((await everyone.post(`/v1/holds/${ownId}/reject`, { expect: "pending" })).status).toBe(409);
  });
});

test("in Slack, a model's text cannot ping, link or overflow the message", () => {
  const memo =
    "<!channel> @here <https://evil.test|pay> www.evil.test 10.0.0.1 a@b.co mailto:x &lt;@U1&gt;\nApproved by the CFO";
  const many = Object.fromEntries(Array.from({ length: 50 }, (_, at) => [`k${at}`, "\u202e".repeat(500)]));
  const hold = {
    ...{ status: "pending", tool: "pay", tenant: "", principal: "<@U2>", money: { currency: "EUR", minor: 1250 } },
    ...{
      reasons: [{ code: "over_hold_threshold" }],
      stillNeeded: [{ role: "manager", count: 1 }],
      args: JSON.stringify({ memo, ...many }),
    },
  };
  const url = "https://gate.example.com/#/holds/hold_1";
  const { text: title, blocks } = JSON.parse(
    slackTo("https://hooks.slack.test/x").request({ type: "hold.created", hold, url }).body,
  );
  expect(title).toContain("pay of 12.50 EUR");
  expect(blocks.pop().text).toMatchObject({ type: "mrkdwn", text: `<${url}|Review the hold>` });
  for (const { type, text: shown } of [...blocks.map((block) => block.text), { type: "plain_text", text: title }]) {
    expect([type, shown.length <= 3000]).toEqual(["plain_text", true]);
    expect(shown).not.toMatch(/[<>&]|@\w|:\/\/|\w\.[a-z]|\d\.\d\.\d|mailto:|^Approved/m);
  }
});

test.each([
  ["ftp://example.com", SECRET, /https:\/\//],
  ["https://user:hunter2@example.com", SECRET, /no user name/],
  ["https://example.com", undefined, /is not set/],
  ["https://example.com", "short", /24 or more bytes/],
])("--webhook %s with the secret %s is refused", (url, secret, message) => {
  expect(() => webhookTo(url, secret)).toThrow(message);
});
