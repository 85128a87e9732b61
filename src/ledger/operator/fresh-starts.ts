import type { FreshStarts, NamedConversation } from "../contract.js";
import { META } from "../storage/tables.js";
import { keyOf } from "../storage/text.js";
import { CHECK } from "./inputs.js";
import type { Access } from "./query.js";

function rowIdOf(conversation: NamedConversation): string {
  CHECK.conversation(conversation);
  const { tenant = "", principal, name } = conversation;
  return `fresh start ${keyOf(JSON.stringify([tenant, principal, name]))}`;
}

/** Keeps, for each conversation that a person has started afresh, the id under which it goes on. */
export function freshStartsOf({ store, batcher }: Access): FreshStarts {
  return {
    async currentId(conversation) {
      const sql = "SELECT value FROM scopegate_meta WHERE id = ?";
      const [row] = await store.read<{ value: string }>(sql, [rowIdOf(conversation)]);
      return row?.value ?? conversation.name;
    },
    async start(conversation) {
      const id = rowIdOf(conversation);
      return batcher.run({
        lock: id,
        apply(set) {
          const value = `${conversation.name}@${new Date(set.now).toISOString()}`;
          set.add(META, { id, value });
          return value;
        },
      });
    },
  };
}
