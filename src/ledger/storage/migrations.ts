import { LedgerError } from "../contract.js";
import { schema1 } from "./schema-1.js";
import { schema2 } from "./schema-2.js";
import { schema3 } from "./schema-3.js";
import { SCHEMA_SYNTAX } from "./schema-syntax.js";
import type { Dialect } from "./store.js";

// A released migration never changes. Add a new one to the end.
const MIGRATIONS = [schema1, schema2, schema3];

/** The version of the schema that this release writes. */
export const SCHEMA_VERSION = MIGRATIONS.length;

/** A ledger of this version lacks only what saves time, so one that cannot be changed is used as it is. */
export const WITHOUT_SUMMARIES = 2;

export const VERSION_SQL = "SELECT value FROM scopegate_meta WHERE id = 'version'";

/** The SQL that brings a ledger from a version, 0 for none, to the current one. Run it in one transaction. */
export function migrationSql(dialect: Dialect, from: number): string {
  if (!(from <= SCHEMA_VERSION)) {
    const versions = `The ledger has schema version ${from}, and this release knows versions up to ${SCHEMA_VERSION}.`;
    throw new LedgerError("cannot_open", `${versions} Upgrade ScopeGate to open it.`);
  }
  const step = (migration: (typeof MIGRATIONS)[number], index: number): string =>
    `${migration(SCHEMA_SYNTAX[dialect]).trim()}\nUPDATE scopegate_meta SET value = '${index + 1}' WHERE id = 'version';\n`;
  return MIGRATIONS.map(step).slice(from).join("\n");
}
