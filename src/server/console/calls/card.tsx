import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { isSamePerson } from "../../../approval/operator.js";
import type { CallStory } from "../../../ledger/contract.js";
import { Ask, type Question } from "../answers/question.js";
import { Live } from "../live.js";
import { Badge, Facts, Part, Time } from "../parts/basics.js";
import { CallHeading, idLink } from "../parts/call.js";
import { JsonView } from "../parts/json-view.js";
import { Text } from "../parts/untrusted.js";

type Resolution = "done" | "no_effect";
interface CallState {
  call: CallStory;
}

const VERBS = { no_effect: "Nothing happened", done: "It took effect" };

function WhatHappened({ call: { status, doubt, resolvedBy, settledAt } }: CallState): JSX.Element {
  if (doubt) {
    return (
      <p>
        {doubt.cause === "failed"
          ? "The tool failed or timed out "
          : "Its host went silent, and the gate gave up on it "}
        <Time at={doubt.at} />.
      </p>
    );
  }
  return (
    <p>
      <Badge state={status} /> <Text>{resolvedBy === null ? "" : `said ${resolvedBy},`}</Text>{" "}
      {settledAt !== null && <Time at={settledAt} />}
    </p>
  );
}

function Story({ call, brief }: CallState & { brief?: boolean }): JSX.Element {
  return (
    <>
      <CallHeading call={call}>
        started <Time at={call.admittedAt} />
      </CallHeading>
      <Part label="What happened">
        <WhatHappened call={call} />
      </Part>
      {call.retries.length > 0 && (
        <Part label="Retried with its key">
          {call.retries.map(({ id, status, at }) => (
            <p key={id}>
              <Badge state={status} /> {idLink("unknown", id)} <Time at={at} />
            </p>
          ))}
        </Part>
      )}
      {call.holds.length > 0 && (
        <Part label="Held because of it">
          {call.holds.map(({ id, status }) => (
            <p key={id}>
              <Badge state={status} /> {idLink("holds", id)}
            </p>
          ))}
        </Part>
      )}
      <Part label="The agent sent">
        <JsonView json={call.args} brief={brief} />
      </Part>
      <Part label="Idempotency key">
        <code class="key">{call.idempotencyKey}</code>
      </Part>
    </>
  );
}

/** What follows from a resolution. A retry that ran or was rejected changes that. */
function consequenceOf({ retries, holds }: CallStory, outcome: Resolution): string {
  const waiting = holds.some(({ status }) => status === "pending" || status === "approved");
  const afresh = waiting ? " The holds that wait on it are decided afresh." : "";
  if (retries.some(({ status }) => status === "done")) {
    return `Its retry with the same key succeeded, so the two count as one effect.${afresh}`;
  }
  if (outcome === "done") return `It counts as done, and what it reserved counts as spent.${afresh}`;
  const retry = holds.some(({ status }) => status === "rejected")
    ? "A call that was rejected meanwhile stays denied for the rest of its request."
    : "The gate checks a retry like any other call.";
  return `What it reserved is freed. ${retry}${afresh}`;
}

function resolving(call: CallStory, outcome: Resolution, operator: string): Question {
  const source = `v1/calls/${encodeURIComponent(call.id)}`;
  const isFreeing = outcome === "no_effect";
  return {
    title: isFreeing ? "Did this call change nothing?" : "Did this call take effect?",
    consequence: `${consequenceOf(call, outcome)}${isFreeing ? " If it did take effect, a retry would repeat it." : ""}`,
    verb: VERBS[outcome],
    danger: isFreeing,
    acts: [
      {
        source,
        seen: { call },
        path: `${source}/resolve`,
        body: { outcome },
        // The reply to a resolution has the call without its story.
        show: (state: CallState) => <Story call={{ ...call, ...state.call }} brief />,
        isRecorded: ({ call: now }: CallState) =>
          now.status === outcome && isSamePerson(now.resolvedBy ?? "", operator),
        whyTooLate({ call: { status, resolvedBy } }: CallState) {
          if (status === call.status) return undefined;
          if (status === "running" || status === "unknown") return `The call is ${status} now.`;
          const who = resolvedBy === null ? "settled" : `resolved by ${resolvedBy}`;
          return `Already ${who}: ${VERBS[status].toLowerCase()}. You have changed nothing.`;
        },
        news: () => `Resolved. ${consequenceOf(call, outcome)}`,
      },
    ],
  };
}

/** One call with side effects, and the ways to resolve it while its outcome is unknown. */
export function CallCard({ call }: CallState): JSX.Element {
  const [{ operator }, ask] = [useContext(Live), useContext(Ask)];
  return (
    <article class="card call" tabIndex={-1}>
      <Story call={call} />
      <footer>
        <Facts
          of={{
            Call: idLink("unknown", call.id),
            Conversation: idLink("conversations", call.conversationId, call.tenant),
            Request: call.requestId,
          }}
        />
        {(call.status === "unknown" || call.status === "running") && (
          <div class="actions">
            {(["no_effect", "done"] as const).map((outcome) => (
              <button key={outcome} type="button" onClick={() => ask(resolving(call, outcome, operator.id))}>
                {VERBS[outcome]}
              </button>
            ))}
          </div>
        )}
      </footer>
    </article>
  );
}
