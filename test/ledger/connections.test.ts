import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { openLedger } from "../../src/ledger/open.js";
import { sql, startPgBouncer, startPostgres } from "../support/postgres.js";
import { DAY, openDesk, SAM, usd } from "./stores.js";

let server: Awaited<ReturnType<typeof startPostgres>>;
const store = { name: "PostgreSQL", newTarget: () => server.newDatabase(), sql };
beforeAll(async () => {
  server = await startPostgres({ tls: true });
});
afterAll(() => server.stop());

test.each([2, 20])("every call works through PgBouncer in transaction mode, with %i sessions", async (sessions) => {
  const { url: target, stop } = await startPgBouncer(await store.newTarget(), sessions);
  onTestFinished(stop);
  for (const round of ["first", "second"]) {
    const { gate, time, code, holdId, request } = await openDesk(store, { target, timeoutMs: 30_000 });
    const pay = (n) => code(round, "pay", usd(1, `i${n}`), { principal: { id: "ann", tenant: `t${n % 4}` } });
    const all = (call) => Promise.all(Array.from({ length: 200 }, (_, n) => call(n)));
    expect(new Set(await all(pay))).toEqual(new Set(["allowed"]));
    const previews = all((n) => request(round).preview({ tool: "pay", args: usd(1, `i${n}`) }));
    expect(new Set(await all(pay))).toEqual(new Set(["replayed"]));
    expect(new Set((await previews).map((decision) => decision.code))).toEqual(new Set(["allowed"]));
    await gate.holds.approve(await holdId(round, "pay", usd(400, round)), SAM);
    expect(await code(round, "pay", usd(400, round))).toBe("allowed");
    time.now += DAY;
    await gate.log.prune({ payloadsMs: 0 });
    expect((await gate.log.verify()).faults).toEqual([]);
    await gate.close();
  }
});

async function opens(query) {
  const target = `${await store.newTarget()}${query}`;
  const ledger = await openLedger(target, { create: true }).catch((error) => error);
  if (ledger instanceof Error) return "refused";
  onTestFinished(() => ledger.close());
  const direct = new URL(target);
  const [{ ssl }] = await sql(
    `${direct.href.split("?")[0]}?sslmode=disable`,
    `SELECT bool_and(ssl) AS ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
     WHERE application_name = 'scopegate' AND datname = current_database()`,
  );
  return ssl ? "encrypted" : "plain";
}

test("sslmode means what it does to psql, before a server with a self-signed certificate", async () => {
  const root = `&sslrootcert=${server.certificate}`;
  expect(await opens("?sslmode=require")).toBe("encrypted");
  expect(await opens("?sslmode=prefer")).toBe("encrypted");
  expect(await opens("?sslmode=allow")).toBe("plain");
  expect(await opens("?sslmode=disable")).toBe("plain");
  expect(await opens(`?sslmode=verify-ca${root}`)).toBe("encrypted");
  expect(await opens("?sslmode=verify-ca")).toBe("refused");
  expect(await opens("?sslmode=verify-full")).toBe("refused");
  // The certificate is for another name.
  expect(await opens(`?sslmode=verify-full${root}`)).toBe("refused");
});

test("before a server with no TLS, prefer connects and require does not", async () => {
  const plain = await startPostgres();
  onTestFinished(() => plain.stop());
  const target = await plain.newDatabase();
  await (await openLedger(`${target}?sslmode=prefer`, { create: true })).close();
  await expect(openLedger(`${target}?sslmode=require`, { create: true })).rejects.toThrow("SSL");
});

test("PGSSLMODE means the same", async () => {
  const target = await store.newTarget();
  vi.stubEnv("PGSSLMODE", "require");
  onTestFinished(() => vi.unstubAllEnvs());
  expect(await (await openDesk(store, { target })).code("r", "pay", usd(1))).toBe("allowed");
});
