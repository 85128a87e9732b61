import type { Table } from "./columns.js";
import { HAS_DRAWS } from "./lookups.js";
import { POINTER_SQL } from "./record-pointer.js";
import { alterSql, copyGrantsSql, createSql, type SchemaSyntax } from "./schema-syntax.js";
import {
  ACCOUNTS,
  CLAIMS,
  CONVERSATIONS,
  ENTRIES,
  GRANTS,
  HOLDS,
  LIVE,
  LOG,
  NOTICES,
  SOURCES,
  TURNS,
} from "./tables.js";

/** The naming of calls that schema 1 stored. No policy has it, so rules compare such calls one by one. */
export const SCHEMA_1_NAMING = "1";
/** The same for a call with a secret, whose digests were made with no key. */
const GUESSABLE_NAMING = "1 secret";
/** With the plain column in an index's condition, SQLite would plan each search by naming anew for every value. */
export const IS_GUESSABLE = `(naming || '') = '${GUESSABLE_NAMING}'`;
/** Stands in for a key that SQL cannot compute, until `finishUpgrade` has done so. */
export const UNKEYED = "";

const DEFAULT_LEASE_MS = 30_000;

/** Fills a table from the calls `c` of schema 1, each with what the log `r` knows of it. */
function copyCalls<Row>(table: Table<Row>, where: string, values: Record<string, string>): string {
  const names = [...new Set([...table.names, ...Object.keys(values)])];
  return `INSERT INTO ${table.name} (${names.join(", ")})
SELECT ${names.map((name) => values[name] ?? `c.${name}`).join(",\n  ")}
FROM scopegate_calls c LEFT JOIN scopegate_call_records r ON r.call_id = c.id WHERE ${where};`;
}

function moveCalls({ object, asJson, key, int, compact }: SchemaSyntax): string {
  const shared = {
    naming: `CASE WHEN c.has_secrets = 1 THEN '${GUESSABLE_NAMING}' ELSE '${SCHEMA_1_NAMING}' END`,
    marks: object(`'spelling', substr(c.spelling, 1, 24), 'exact', coalesce(substr(c.exact_claim, 17), ''),
    'identity', NULL, 'generation', c.generation`),
    record: "r.record",
  };
  const live = {
    ...shared,
    scope: "substr(coalesce(c.claim, c.open_scope, ''), 1, 16)",
    action: `CASE WHEN c.effect = 'once' THEN '${UNKEYED}' END`,
    lease_until: "coalesce(c.settled_at, c.lease_until)",
    lease_ms: String(DEFAULT_LEASE_MS),
    draws: object(`'state', c.draws_state, 'list', ${asJson("c.draws")}`),
    retry: object("'firstCall', c.first_call, 'keyedAt', c.keyed_at, 'tries', 1"),
    origin: object(`'conversationId', r.conversation_id, 'agents', NULL, 'conversationKey', c.conversation_key,
    'hasSecrets', c.has_secrets`),
    args: "c.args",
  };
  const claim = {
    ...shared,
    scope: "substr(c.claim, 1, 16)",
    result: "CASE WHEN c.result IS NOT NULL THEN r.result END",
  };
  return `
CREATE TABLE scopegate_call_records (call_id ${key} PRIMARY KEY, record ${int}, result ${int}, conversation_id TEXT)${compact};
INSERT INTO scopegate_call_records
SELECT call_id, min(CASE WHEN code = 'allowed' THEN ${POINTER_SQL} END),
  min(CASE WHEN result IS NOT NULL THEN ${POINTER_SQL} END), min(CASE WHEN code = 'allowed' THEN conversation_id END)
FROM scopegate_log WHERE call_id IS NOT NULL GROUP BY call_id;
-- A try that a retry finished has that retry's result.
UPDATE scopegate_call_records SET result = tries.result
FROM (SELECT c.first_call, min(r.result) AS result FROM scopegate_calls c JOIN scopegate_call_records r ON r.call_id = c.id
  WHERE c.first_call <> c.id AND r.result IS NOT NULL GROUP BY c.first_call) tries
  JOIN scopegate_calls tried ON tried.first_call = tries.first_call
WHERE call_id = tried.id AND scopegate_call_records.result IS NULL;
${copyCalls(LIVE, "c.status IN ('running', 'unknown') OR c.token_digest IS NOT NULL", live)}
${copyCalls(CLAIMS, "c.status IN ('done', 'no_effect') AND c.effect <> 'read'", claim)}
DROP TABLE scopegate_call_records;`;
}

const SHORTEN_SCOPES = {
  sqlite: "(SELECT json_group_array(substr(value, 1, 16)) FROM json_each(scopes))",
  postgres: "(SELECT coalesce(json_agg(substr(value, 1, 16)), '[]')::text FROM json_array_elements_text(scopes::json))",
};

/**
 * Takes a ledger from schema 1 to 2. Every transaction of schema 1 reads `scopegate_chains`, so renaming that comes
 * first: it waits for those under way, and denies all later ones before they write.
 */
export function schema2(syntax: SchemaSyntax): string {
  const isPostgres = syntax.dialect === "postgres";
  return `
ALTER TABLE scopegate_chains RENAME TO scopegate_heads;
${[LOG, HOLDS, ACCOUNTS, CONVERSATIONS, ENTRIES].flatMap((table) => alterSql(syntax, table) || []).join("\n")}
${isPostgres ? "CREATE INDEX scopegate_log_place ON scopegate_log (seq, chain);" : ""}
UPDATE scopegate_holds SET scopes = ${SHORTEN_SCOPES[syntax.dialect]};
UPDATE scopegate_holds SET conversation_id = made.conversation_id
FROM (SELECT hold_id, conversation_id FROM scopegate_log WHERE id IN
  (SELECT min(id) FROM scopegate_log WHERE hold_id IS NOT NULL AND kind = 'decision' GROUP BY hold_id)) made
WHERE scopegate_holds.id = made.hold_id;
ALTER TABLE scopegate_holds ADD COLUMN evidence TEXT;
CREATE INDEX scopegate_holds_effect ON scopegate_holds (effect_key, created_at, id) WHERE answers IS NOT NULL;
CREATE INDEX scopegate_holds_answered ON scopegate_holds (answered_at) WHERE answered_at IS NOT NULL;
CREATE INDEX scopegate_holds_principal ON scopegate_holds (principal, id);
${createSql(syntax, SOURCES, { compact: false })}
${createSql(syntax, NOTICES)}
CREATE INDEX scopegate_notices_due ON scopegate_notices (mailbox, due_at, at) WHERE due_at IS NOT NULL;
CREATE INDEX scopegate_notices_about ON scopegate_notices (about);

DROP TABLE scopegate_claims;
${createSql(syntax, LIVE, { more: ["args TEXT"] })}
${createSql(syntax, CLAIMS)}
${createSql(syntax, TURNS)}
${createSql(syntax, GRANTS, { compact: false })}
CREATE INDEX scopegate_grants_hold ON scopegate_grants (hold_id);
CREATE INDEX scopegate_grants_principal ON scopegate_grants (principal, expires_at);
${moveCalls(syntax)}
${copyGrantsSql(syntax, "scopegate_calls", [LIVE, CLAIMS, SOURCES, NOTICES, TURNS, GRANTS])}
DROP TABLE scopegate_calls;
CREATE INDEX scopegate_log_conversation ON scopegate_log (conversation_id, id) WHERE conversation_id IS NOT NULL;
CREATE INDEX scopegate_log_hold ON scopegate_log (hold_id, id) WHERE hold_id IS NOT NULL;
CREATE INDEX scopegate_holds_status ON scopegate_holds (status, id, expires_at);
CREATE INDEX scopegate_holds_earlier ON scopegate_holds (earlier_call) WHERE earlier_call IS NOT NULL;
CREATE INDEX scopegate_claims_resolved ON scopegate_claims (id) WHERE resolved_by IS NOT NULL;
CREATE INDEX scopegate_claims_guessable ON scopegate_claims (id) WHERE ${IS_GUESSABLE};
CREATE INDEX scopegate_live_effect ON scopegate_live (action, naming, effect_key) WHERE action IS NOT NULL;
CREATE INDEX scopegate_live_payments ON scopegate_live (scope, status, lease_until) WHERE minor IS NOT NULL;
CREATE INDEX scopegate_live_unpaid ON scopegate_live (scope, lease_until) WHERE minor IS NULL;
CREATE INDEX scopegate_live_counts ON scopegate_live (tenant, lease_until) WHERE minor IS NULL AND ${HAS_DRAWS};
CREATE INDEX scopegate_claims_effect ON scopegate_claims (scope, naming, effect_key) WHERE scope IS NOT NULL;`;
}
