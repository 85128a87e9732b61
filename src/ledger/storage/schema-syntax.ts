import type { AnyTable, Column } from "./columns.js";
import { CHAINS } from "./record-pointer.js";

/** What differs between the stores in a migration. */
export const SCHEMA_SYNTAX = {
  sqlite: {
    dialect: "sqlite",
    key: "TEXT",
    text: "TEXT",
    int: "INTEGER",
    serial: "INTEGER",
    compact: " WITHOUT ROWID",
    // A transaction extends whichever chain is free. SQLite has one writer at a time, so it needs only one.
    chains: "VALUES ('0', 0, '')",
    object: (fields: string) => `json_object(${fields})`,
    asJson: (text: string) => `json(${text})`,
  },
  postgres: {
    dialect: "postgres",
    key: 'TEXT COLLATE "C"',
    text: "TEXT",
    int: "BIGINT",
    serial: "BIGINT GENERATED ALWAYS AS IDENTITY",
    compact: "",
    chains: `SELECT n::text, 0, '' FROM generate_series(0, ${CHAINS - 1}) n`,
    object: (fields: string) => `json_build_object(${fields})::text`,
    asJson: (text: string) => `${text}::json`,
  },
} as const;

export type SchemaSyntax = (typeof SCHEMA_SYNTAX)[keyof typeof SCHEMA_SYNTAX];

function columnsOf(table: AnyTable): [string, Column<unknown>][] {
  return Object.entries(table.columns);
}

function columnSql(syntax: SchemaSyntax, name: string, { type, nullable, added = "NULL" }: Column<unknown>): string {
  return `${name} ${syntax[type]}${nullable ? "" : " NOT NULL"}${added === "NULL" ? "" : ` DEFAULT ${added}`}`;
}

/** Makes a table from its list of columns, and any more that only SQL uses. */
export function createSql(
  syntax: SchemaSyntax,
  table: AnyTable,
  { more = [] as string[], compact = true } = {},
): string {
  const columns = [...columnsOf(table).map(([name, column]) => columnSql(syntax, name, column)), ...more];
  const body = [...columns, `PRIMARY KEY (${table.key})`].join(",\n  ");
  return `CREATE TABLE ${table.name} (\n  ${body}\n)${compact ? syntax.compact : ""};`;
}

/** Gives a table the columns that its list marks as added. */
export function alterSql(syntax: SchemaSyntax, table: AnyTable): string {
  return columnsOf(table)
    .filter(([, { added }]) => added !== undefined)
    .map(([name, column]) => `ALTER TABLE ${table.name} ADD COLUMN ${columnSql(syntax, name, column)};`)
    .join("\n");
}

/** Gives each role that can use a table the same rights on some new ones, or those that the SQL `rights` makes of each. */
export function copyGrantsSql(
  { dialect }: SchemaSyntax,
  from: string,
  to: AnyTable[],
  rights = "given.privilege_type",
): string {
  if (dialect === "sqlite") return "";
  return `DO $$
DECLARE given record;
BEGIN
  FOR given IN SELECT (aclexplode(relacl)).* FROM pg_class WHERE oid = '${from}'::regclass LOOP
    EXECUTE format('GRANT %s ON ${to.map(({ name }) => name).join(", ")} TO %s', ${rights},
      CASE WHEN given.grantee = 0 THEN 'PUBLIC' ELSE given.grantee::regrole::text END);
  END LOOP;
END $$;`;
}
