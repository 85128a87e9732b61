import { copyGrantsSql, createSql, type SchemaSyntax } from "./schema-syntax.js";
import { HOLD_SUMMARIES, STRETCH_IDS, SUMMARIES, SUMMARY_PAGES, SUMMARY_TENANTS } from "./summary-tables.js";

const PARTS = [SUMMARY_PAGES, SUMMARY_TENANTS];
// A trigger runs with the rights of whoever changed the row.
const RIGHTS = "replace(given.privilege_type, 'UPDATE', 'UPDATE, DELETE')";

function triggerSql({ dialect }: SchemaSyntax, table: string, events: string[], body: string): string {
  if (dialect === "sqlite") {
    const on = (event: string): string =>
      `CREATE TRIGGER ${table}_${event.toLowerCase()} AFTER ${event} ON ${table} BEGIN ${body} END;`;
    return events.map(on).join("\n");
  }
  return `CREATE FUNCTION ${table}_changed() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${body} RETURN NULL; END $$;
CREATE TRIGGER ${table}_changed AFTER ${events.join(" OR ")} ON ${table} FOR EACH ROW EXECUTE FUNCTION ${table}_changed();`;
}

/**
 * Adds the summaries and an index. The database itself drops a summary with the text that it was made from,
 * whoever erases that. Adding a record fires no trigger.
 */
export function schema3(syntax: SchemaSyntax): string {
  const tables = [SUMMARIES, ...PARTS];
  const dropSummary = `DELETE FROM ${SUMMARIES.name} WHERE id = OLD.id / ${STRETCH_IDS};`;
  const dropHolds = (column: string): string => `DELETE FROM ${HOLD_SUMMARIES.name} WHERE ${column} = OLD.id;`;
  const dropParts = PARTS.map(({ name }) => `DELETE FROM ${name} WHERE summary = OLD.id;`).join(" ");
  return `
${[...tables, HOLD_SUMMARIES].map((table) => createSql(syntax, table, { compact: false })).join("\n")}
CREATE INDEX ${HOLD_SUMMARIES.name}_record ON ${HOLD_SUMMARIES.name} (log_id);
CREATE INDEX ${HOLD_SUMMARIES.name}_tenant ON ${HOLD_SUMMARIES.name} (tenant, id, status, expires_at);
${triggerSql(syntax, "scopegate_log", ["UPDATE", "DELETE"], `${dropSummary} ${dropHolds("log_id")}`)}
${triggerSql(syntax, "scopegate_holds", ["UPDATE", "DELETE"], dropHolds("id"))}
${triggerSql(syntax, SUMMARIES.name, ["DELETE"], dropParts)}
${copyGrantsSql(syntax, "scopegate_log", tables, RIGHTS)}
${copyGrantsSql(syntax, "scopegate_holds", [HOLD_SUMMARIES], RIGHTS)}
CREATE INDEX scopegate_grants_key ON scopegate_grants (principal, grant_key);
DROP INDEX scopegate_holds_pending;
CREATE INDEX scopegate_holds_pending ON scopegate_holds (pending_owner, expires_at, created_at) WHERE pending_owner IS NOT NULL;`;
}
