import type { JSX } from "preact";
import { useContext, useState } from "preact/hooks";
import { STAGES } from "../../../decision/decision.js";
import { type LogRecord, RECORD_KINDS } from "../../../ledger/contract.js";
import type { ChainState } from "../../chain-check.js";
import { download, get } from "../api.js";
import { Live, type Loaded, useLive, useRefreshed, useTyped } from "../live.js";
import { ChainStatus } from "../log/chain-status.js";
import { RecordDetail } from "../log/record.js";
import { type Page, Records } from "../log/records.js";
import { Alert, Badge, PageHeader, WhenLoaded } from "../parts/basics.js";
import { CallHeading } from "../parts/call.js";
import { choicesOf, type Field, Filters, WHOSE } from "../parts/filters.js";
import { Icon } from "../parts/icon.js";
import { Text } from "../parts/untrusted.js";
import { filterIn, linkTo, linkToOne, queryOf, type Route, refilter } from "../route.js";
import { describeState, sentence, stateOf } from "../words.js";

type Place = Pick<LogRecord, "chain" | "seq">;

const FIELDS: Record<string, Field> = {
  since: { label: "From", isTime: true },
  until: { label: "To", isTime: true },
  outcome: {
    label: "Outcome",
    choices: choicesOf(["allow", "replay", "hold", "deny"], (name) => describeState(name)[0]),
  },
  stage: { label: "Stage", choices: choicesOf(STAGES, sentence) },
  kind: {
    label: "Kind",
    choices: choicesOf(RECORD_KINDS, sentence),
  },
  observed: { label: "Mode", choices: { false: "Enforcing", true: "Observing" } },
  ...WHOSE,
  conversationId: { label: "Conversation" },
  requestId: { label: "Request" },
  holdId: { label: "Hold" },
};

function faultAt(chain: ChainState | undefined, place: Place): string | undefined {
  const faults = chain?.last?.faults.filter(({ chain, seq }) => chain === place.chain && seq === place.seq);
  return faults?.map(({ message }) => message).join(" ") || undefined;
}

/** The record waits for what is known of the chain, so that a fault that was found is shown with it. */
function OneRecord({ id, chain }: { id: string; chain: Loaded<ChainState | undefined> }): JSX.Element {
  const [name = "", seq] = id.split("-");
  const fault = faultAt(chain.data, { chain: name, seq: Number(seq) });
  const loaded = useLive<Page>(`v1/log?${queryOf({ record: id })}`);
  return (
    <>
      <PageHeader title={`Record ${Number(seq)}`} lead="One entry of the log." back={["The log", linkTo("log")]} />
      <WhenLoaded from={chain.askedAt === undefined ? { error: chain.error } : loaded}>
        {({ records: [record] }) =>
          record ? (
            <article class="card call">
              <CallHeading call={record}>
                <Badge state={stateOf(record)} />
              </CallHeading>
              <RecordDetail record={record} fault={fault} />
            </article>
          ) : (
            <Alert>{fault ?? "There is no such record. Retention may have removed it."}</Alert>
          )
        }
      </WhenLoaded>
    </>
  );
}

/** Leads to the timeline when what is looked up is a conversation's id. */
function TimelineLink({ id, tenant = "" }: { id: string; tenant?: string }): JSX.Element | null {
  const { data } = useLive<Page>(`v1/log?${useTyped(queryOf({ conversationId: id, tenant, limit: "1" }))}`);
  return data?.records[0]?.conversationId !== id ? null : (
    <a class="to-timeline" href={linkToOne("conversations", id, { tenant })}>
      Open the conversation <Text>{id}</Text> as a timeline
    </a>
  );
}

function AllRecords({ params, chain }: { params: URLSearchParams; chain?: ChainState }): JSX.Element {
  const filter = filterIn(params, ["text", ...Object.keys(FIELDS)]);
  const query = useTyped(queryOf(filter));
  const lookedUp = (filter.conversationId ?? filter.text ?? "").trim();
  const [exporting, setExporting] = useState<{ busy?: boolean; error?: string }>({});
  const exportCsv = (): void => {
    setExporting({ busy: true });
    download(`v1/log/export?${queryOf(filter)}`, "scopegate-log.csv").then(
      () => setExporting({}),
      ({ message }: Error) => setExporting({ error: `The export failed. ${message}` }),
    );
  };
  return (
    <>
      <PageHeader title="Log" lead="Every decision, outcome and approval, newest first.">
        <button type="button" disabled={exporting.busy} onClick={exportCsv}>
          <Icon name="download" />
          {exporting.busy ? "Exporting…" : "Export CSV"}
        </button>
      </PageHeader>
      {exporting.error && <Alert>{exporting.error}</Alert>}
      {chain && <ChainStatus chain={chain} />}
      <Filters
        hint="Search names, ids, arguments, results"
        fields={FIELDS}
        filter={filter}
        onChange={(changed) => refilter("log", changed)}
      />
      <section class="card log">
        {lookedUp && <TimelineLink id={lookedUp} tenant={filter.tenant} />}
        <Records key={query} query={query} faultOf={(record) => faultAt(chain, record)} />
      </section>
    </>
  );
}

export function Log({ id, params }: Route): JSX.Element {
  const { operator, actions } = useContext(Live);
  // The chain runs through every tenant's records, so an operator who is limited to some is not shown it.
  const load = async (): Promise<ChainState | undefined> => (operator.tenants ? undefined : get("v1/log/chain"));
  const chain = useRefreshed("chain", load, { actions });
  return id ? <OneRecord id={id} chain={chain} /> : <AllRecords params={params} chain={chain.data} />;
}
