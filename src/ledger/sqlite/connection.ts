import type Database from "better-sqlite3";
import type { AnyTable, Cell } from "../storage/columns.js";
import type { AnyLookup, Found, Key } from "../storage/lookups.js";
import type { Changes, Source } from "../storage/store.js";
import { type HeadRow, LOG } from "../storage/tables.js";

const NOW = -1;
// Each shape of search is another statement, so there is no end to them.
const MAX_STATEMENTS = 512;

/** A lookup in SQLite's syntax, with the part of the key that each `?` takes. */
export function lookupSql(lookup: AnyLookup): { sql: string; order: number[] } {
  const order: number[] = [];
  const key = lookup.keyTypes.map((_, index) => `?${index}`);
  const sql = lookup.sql(key, { dialect: "sqlite", now: `?${NOW}` }).replace(/\?(-?\d+)/g, (_, index: string) => {
    order.push(Number(index));
    return "?";
  });
  return { sql, order };
}

/** A statement that writes one row, and what gives its parameters. */
interface Writer {
  statement: Database.Statement;
  cellsOf(row: object): Cell[];
}

/** An open database with its prepared statements. */
export class Connection {
  readonly #statements = new Map<string, Database.Statement>();
  readonly #readers = new Map<AnyLookup, { statement: Database.Statement; order: number[] }>();
  readonly #inserts = new Map<AnyTable, Writer>();
  readonly #updates = new Map<AnyTable, Writer>();

  constructor(readonly database: Database.Database) {}

  prepare(sql: string): Database.Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      if (this.#statements.size >= MAX_STATEMENTS) this.#statements.clear();
      statement = this.database.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  /** The end of the log's one chain. */
  head(): HeadRow {
    const [seq, hash] = this.prepare("SELECT seq, hash FROM scopegate_heads").raw().get() as [number, string];
    return { id: "0", seq, hash };
  }

  /** Runs reads on one state of the database. */
  reading(work: () => void): void {
    this.prepare("BEGIN").run();
    try {
      work();
    } finally {
      this.rollBack();
    }
  }

  /** Ends the transaction under way, if there is one. */
  rollBack(): void {
    if (this.database.inTransaction) this.prepare("ROLLBACK").run();
  }

  /** The database as the transaction under way sees it. Rows are loaded when a rule reads them. */
  source(now: number, head?: HeadRow): Source {
    return { now, missed: [], head: () => head ?? this.head(), load: (lookup, key) => this.#load(lookup, key, now) };
  }

  write({ tables, statements }: Changes): void {
    for (const { table, added, changed, removed } of tables) {
      for (const row of added) write(this.#inserts.get(table) ?? this.#newInsert(table), row);
      for (const row of changed) write(this.#updates.get(table) ?? this.#newUpdate(table), row);
      let removal: Database.Statement | undefined;
      for (const id of removed) {
        removal ??= this.prepare(`DELETE FROM ${table.name} WHERE id = ?`);
        removal.run(id);
      }
    }
    for (const { sql, params } of statements) this.prepare(sql).run(params);
  }

  #load(lookup: AnyLookup, key: Key, now: number): Found {
    let reader = this.#readers.get(lookup);
    if (!reader) {
      const { sql, order } = lookupSql(lookup);
      reader = { statement: this.database.prepare(sql).raw(), order };
      this.#readers.set(lookup, reader);
    }
    return reader.statement.all(...reader.order.map((index) => (index === NOW ? now : key[index]))) as Found;
  }

  #newInsert(table: AnyTable): Writer {
    const marks = table.names.map(() => "?");
    // A record's id is its place in the chain, which is how pointers find it.
    const [sql, names] =
      table === LOG
        ? [`INSERT INTO ${table.name} (id, ${table.names}) VALUES (?, ${marks})`, ["seq", ...table.names]]
        : [table.insertSql(`VALUES (${marks})`), table.names];
    const writer = { statement: this.database.prepare(sql), cellsOf: table.cellsFor(names) };
    this.#inserts.set(table, writer);
    return writer;
  }

  #newUpdate(table: AnyTable): Writer {
    const sql = `UPDATE ${table.name} SET ${table.changing.map((name) => `${name} = ?`)} WHERE id = ?`;
    const writer = { statement: this.database.prepare(sql), cellsOf: table.cellsFor([...table.changing, "id"]) };
    this.#updates.set(table, writer);
    return writer;
  }
}

function write({ statement, cellsOf }: Writer, row: object): void {
  statement.run(...cellsOf(row));
}
