// A payload is stored once, in its log record. Other rows point to that by one number, made of its chain and place.
import type { Dialect } from "./store.js";

/** How many hash chains a ledger can have. */
export const CHAINS = 64;

/** The pointer to a record. */
export function pointerTo(chain: string, seq: number): number {
  return seq * CHAINS + Number(chain);
}

/** SQL for the pointer to the log record in hand. */
export const POINTER_SQL = `seq * ${CHAINS} + CAST(chain AS INTEGER)`;

/** SQL that is true of the log record `l` that a pointer names. SQLite has one chain, so a record's place is its id. */
export function pointsTo(dialect: Dialect, pointer: string): string {
  const seq = `${pointer} / ${CHAINS}`;
  return dialect === "sqlite" ? `l.id = ${seq}` : `l.chain = (${pointer} % ${CHAINS})::text AND l.seq = ${seq}`;
}

/** SQL for one column of the record that a pointer names. */
export function pointedSql(dialect: Dialect, pointer: string, column: "id" | "args" | "result"): string {
  return `(SELECT l.${column} FROM scopegate_log l WHERE ${pointsTo(dialect, pointer)})`;
}

/** SQL for the arguments of a live call or a hold. Pruning moves them to its own `args` if it still needs them. */
export function argumentsSql(dialect: Dialect, row: string): string {
  return `coalesce(${row}.args, ${pointedSql(dialect, `${row}.record`, "args")})`;
}
