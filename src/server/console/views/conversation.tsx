import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { LogRecord } from "../../../ledger/contract.js";
import { useLive } from "../live.js";
import { DecidedBy, gist } from "../log/record.js";
import type { Page } from "../log/records.js";
import { Badge, Empty, PageHeader, WhenLoaded } from "../parts/basics.js";
import { Who } from "../parts/call.js";
import { JsonView } from "../parts/json-view.js";
import { Text } from "../parts/untrusted.js";
import { linkTo, linkToOne, queryOf, type Route } from "../route.js";
import { describeState, money, shortTime, stateOf } from "../words.js";

const PAGE_SIZE = 200;

function Step({ record }: { record: LogRecord }): JSX.Element {
  const state = stateOf(record);
  return (
    <li class={`step ${describeState(state)[1]} ${record.kind === "decision" ? "" : "follows"}`}>
      <div class="spread">
        <p>
          <Badge state={state} />{" "}
          <span class="tool">
            <Text>{record.tool}</Text>
          </span>{" "}
          {record.kind === "decision" && record.money && <strong>{money(record.money)} </strong>}
          <span class="muted">
            <Text>{gist(record)}</Text>
          </span>{" "}
          {record.kind === "decision" && record.agents && (
            <span class="muted">
              <Text>{`through ${record.agents.join(" › ")} `}</Text>
            </span>
          )}
          {record.holdId !== null && <a href={linkToOne("holds", record.holdId)}>Open the hold</a>}
        </p>
        <a class="figure small" href={linkToOne("log", `${record.chain}-${record.seq}`)}>
          {shortTime(record.at)}
        </a>
      </div>
      {record.decision?.stage && <DecidedBy record={record} />}
      {record.args !== null && <JsonView json={record.args} faults={[record.decision?.path ?? null]} brief />}
      {record.result !== null && <JsonView json={record.result} brief />}
    </li>
  );
}

/** A page of steps, under a heading wherever another request begins, and then the pages that follow. */
function Steps({ query, cursor = "", before }: { query: string; cursor?: string; before?: LogRecord }): JSX.Element {
  const [goesOn, setGoesOn] = useState(false);
  const turnOf = (record?: LogRecord): string => JSON.stringify([record?.tenant, record?.principal, record?.requestId]);
  return (
    <WhenLoaded from={useLive<Page>(`v1/log?${query}&${queryOf({ cursor })}`)}>
      {({ records, next }) => (
        <>
          {records.length === 0 && (
            <Empty icon="search" title="No call belongs to this conversation">
              Its id must match exactly. Retention may have removed its records.
            </Empty>
          )}
          <ol class="timeline">
            {records.map((record, index) => [
              turnOf(record) !== turnOf(records[index - 1] ?? before) && (
                <li key={`turn ${record.hash}`} class="turn">
                  <h2>
                    <Text>{record.requestId === null ? "No request id" : `Request ${record.requestId}`}</Text>
                  </h2>
                  <span class="muted">
                    <Who call={record} />
                  </span>
                </li>
              ),
              <Step key={record.hash} record={record} />,
            ])}
          </ol>
          {next && goesOn && <Steps query={query} cursor={next} before={records.at(-1)} />}
          {next && !goesOn && (
            <button type="button" onClick={() => setGoesOn(true)}>
              Show later calls
            </button>
          )}
        </>
      )}
    </WhenLoaded>
  );
}

export function Conversation({ id, params }: Route): JSX.Element {
  const filter = { conversationId: id, tenant: params.get("tenant") ?? "" };
  const query = queryOf({ ...filter, order: "oldest", limit: String(PAGE_SIZE) });
  return (
    <>
      <PageHeader
        title="Conversation"
        lead={
          <>
            <Text>{id}</Text>: its calls, outcomes and answers, in order.
          </>
        }
        back={["The log", linkTo("log", filter)]}
      />
      <section class="card">
        <Steps key={query} query={query} />
      </section>
    </>
  );
}
