import type { JSX } from "preact";
import type { CallStory } from "../../../ledger/contract.js";
import { CallCard } from "../calls/card.js";
import { useLive } from "../live.js";
import { Empty, PageHeader, Tabs, WhenLoaded } from "../parts/basics.js";
import { WHOSE } from "../parts/filters.js";
import { Queue } from "../parts/queue.js";
import { linkTo, type Route } from "../route.js";
import { sentence } from "../words.js";

const STATUSES = ["unknown", "running", "resolved"] as const;
const NONE = {
  unknown: [
    "Every outcome is known",
    "A call that may or may not have taken effect waits here, with its budget reserved.",
  ],
  running: ["No call is running", "A call that hangs stays here, and can be resolved too."],
  resolved: ["No call has been resolved", "A call moves here when a person says what became of it."],
} as const;

function OneCall({ id }: { id: string }): JSX.Element {
  return (
    <>
      <PageHeader
        title="Call"
        lead="Its idempotency key finds it at the provider."
        back={["All unknown outcomes", linkTo("unknown")]}
      />
      <WhenLoaded from={useLive<{ call: CallStory }>(`v1/calls/${encodeURIComponent(id)}`)}>
        {({ call }) => <CallCard call={call} />}
      </WhenLoaded>
    </>
  );
}

export function Unknown(route: Route): JSX.Element {
  if (route.id) return <OneCall id={route.id} />;
  const status = STATUSES.find((name) => name === route.params.get("status")) ?? "unknown";
  const link = (name: string): string => linkTo("unknown", { status: name });
  return (
    <>
      <PageHeader title="Unknown outcomes" lead="Look each call up at its provider by its key, then say what happened.">
        <Tabs label="Status" current={link(status)} links={STATUSES.map((name) => [sentence(name), link(name)])} />
      </PageHeader>
      <Queue<CallStory>
        route={route}
        kind="calls"
        base={{ status, order: status === "resolved" ? "newest" : "oldest" }}
        fields={WHOSE}
        empty={
          <Empty icon="check" title={NONE[status][0]}>
            {NONE[status][1]}
          </Empty>
        }
      >
        {(calls, summary) => [summary, ...calls.map((call) => <CallCard key={call.id} call={call} />)]}
      </Queue>
    </>
  );
}
