import { cutShort } from "../../approval/masking.js";
import { needsText } from "../../approval/quorum.js";
import { showSuspicious } from "../../json/visible.js";
import type { CallRecord, Hold } from "../../ledger/contract.js";
import { formatAmount } from "../../money/amount.js";
import { type Announcement, type Destination, postableUrl } from "./destination.js";

// Slack refuses a section of over 3,000 characters.
const MAX_SECTION = 2900;
const MAX_ARGUMENTS = 12;
const MAX_LINE = 200;

/** One line that Slack cannot read as a mention, and that none of its apps turns into a link. */
function inert(text: string): string {
  return showSuspicious(cutShort(text, MAX_LINE))
    .replaceAll("<", "‹")
    .replaceAll(">", "›")
    .replaceAll("&", "＆")
    .replace(/@|:(?=\/)|(?<=\p{L}):(?=[^\s"])|(?<=\S)[.。．｡](?=\p{L})|(?<=\d\.\d+)\.(?=\d)/gu, "[$&]");
}

function section(lines: (string | false | null)[]): object {
  const text = cutShort(
    lines
      .filter((line) => typeof line === "string")
      .map(inert)
      .join("\n"),
    MAX_SECTION,
  );
  return { type: "section", text: { type: "plain_text", text, emoji: false } };
}

function callText({ tool, money, tenant, principal }: Omit<Hold, "evidence"> | CallRecord): string {
  return `${tool}${money ? ` of ${formatAmount(money)}` : ""} for ${principal}${tenant ? ` (${tenant})` : ""}`;
}

function argumentLines(args: string | null): string[] {
  const entries = Object.entries(JSON.parse(args ?? "{}") as object);
  const lines = entries.slice(0, MAX_ARGUMENTS).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  if (lines.length === 0) return [];
  return [
    "The agent wrote:",
    ...lines,
    ...(entries.length > lines.length ? [`and ${entries.length - lines.length} more`] : []),
  ];
}

function wording(announcement: Announcement): { title: string; details: string[]; args: string | null; link: string } {
  if (announcement.type === "call.unknown") {
    const { call } = announcement;
    const details = ["Check with the provider whether it took effect, and then say which."];
    return { title: `Outcome unknown: ${callText(call)}`, details, args: call.args, link: "Resolve the call" };
  }
  const { type, hold } = announcement;
  const needs = hold.status === "pending" ? [`Approvers needed: ${needsText(hold.stillNeeded)}`] : [];
  if (type === "hold.created") {
    const reasons = new Set(hold.reasons.map(({ code }) => code.replaceAll("_", " ")));
    const details = [`Held for: ${[...reasons].join(", ")}`, ...needs];
    return { title: `Approval needed: ${callText(hold)}`, details, args: hold.args, link: "Review the hold" };
  }
  if (type === "hold.expired") {
    const details = ["The call did not run under this hold, and it can no longer be answered."];
    return { title: `Expired: ${callText(hold)}`, details, args: null, link: "Open the hold" };
  }
  const verdict =
    hold.status === "rejected" ? "Rejected" : hold.stillNeeded.length > 0 ? "Partly approved" : "Approved";
  const details = [...hold.answers.map(({ answer, by }) => `${by} ${answer} it`), ...needs];
  return { title: `${verdict}: ${callText(hold)}`, details, args: null, link: "Open the hold" };
}

/** Posts to a Slack incoming webhook. Only the link to the console is markup; all else is plain text. */
export function slackTo(url: string): Destination {
  return {
    name: "the Slack webhook",
    url: postableUrl(url, "--slack-webhook"),
    concurrency: 1,
    request(announcement) {
      const { title, details, args, link } = wording(announcement);
      const written = argumentLines(args);
      const blocks = [
        section([title, ...details]),
        ...(written.length > 0 ? [section(written)] : []),
        { type: "section", text: { type: "mrkdwn", text: `<${announcement.url}|${link}>`, verbatim: true } },
      ];
      return {
        body: JSON.stringify({ text: inert(title), mrkdwn: false, unfurl_links: false, unfurl_media: false, blocks }),
      };
    },
  };
}
