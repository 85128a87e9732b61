import { argumentsSql } from "../storage/record-pointer.js";
import type { Dialect } from "../storage/store.js";
import { CALL_NAMES } from "./queue-page.js";
import { withoutSyntax } from "./text-search.js";

const EVIDENCE_KEYS =
  `userMessages rules code why path value nearMiss file line origins source tool callId trusted excerpt
  lookups name key budgets per unit limit left draw earlierAnswers answer by roles at remember note holdId`.split(
    /\s+/,
  );
/** What the JSON of evidence has beside its values. Nobody is shown it. */
const EVIDENCE_SYNTAX = EVIDENCE_KEYS.map((key) => `"${key}":`);

/** SQL for each text of a hold `h` in which words are sought. Summaries are made from it, so a change needs a migration that deletes them. */
export function holdTexts(dialect: Dialect, words?: readonly string[]): string[] {
  const evidence = withoutSyntax("evidence", EVIDENCE_SYNTAX, words);
  return [...CALL_NAMES, "conversation_id", "answered_by", argumentsSql(dialect, "h"), evidence];
}
