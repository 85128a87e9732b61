// A person who rejects a call may quote its secret, and the note goes to the log, to webhooks and to the model.
import { MAX_NOTE_LENGTH } from "../approval/answer.js";
import { cutShort } from "../approval/masking.js";
import type { Hold, Holds, Ledger, Links } from "../ledger/contract.js";
import { KnownSecrets } from "./known-secrets.js";

/** A ledger's two ways to reject a hold, with the secrets of the hold's conversation masked in the note. */
export function maskingNotes(ledger: Ledger): Pick<Holds, "reject"> & Pick<Links, "answer"> {
  async function masked(note: string | undefined, find: () => Promise<Hold | undefined>): Promise<string | undefined> {
    // The ledger says what is wrong with a note or an id.
    const hold = typeof note === "string" && note.length <= MAX_NOTE_LENGTH && (await find());
    if (!hold) return note;
    const whose = { ...hold, requestId: undefined, conversationId: hold.conversationId ?? undefined };
    // With no conversation, secrets are kept by the hour.
    const carried = await new KnownSecrets(ledger, () => hold.createdAt).recall(whose);
    return cutShort(carried.masker().apply(note), MAX_NOTE_LENGTH);
  }
  const { holds, links } = ledger;
  return {
    async reject(id, answer) {
      const note = await masked(answer?.note, () => holds.get(id));
      return holds.reject(id, note === answer?.note ? answer : { ...answer, note });
    },
    answer: async (token, answer, note, remember) =>
      links.answer(token, answer, await masked(note, async () => (await links.open(token)).hold), remember),
  };
}
