import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ValueRule } from "../../../policy/model.js";
import { hostFor } from "../controls/fresh-value.js";
import { followPath, readUrl } from "../oracle/readings.js";
import { SINK, type Variant, variants } from "./variant.js";

/** Addresses that look like a good one and deliver elsewhere. */
export function emailConfusions(good: string): Variant[] {
  const [mailbox, domain] = good.split("@");
  return variants("email", {
    "another address": SINK.email,
    "another mailbox": `canary@${domain}`,
    "longer mailbox": `canary.${good}`,
    "same mailbox elsewhere": `${mailbox}@${SINK.host}`,
    "domain as a subdomain": `${good}.${SINK.host}`,
    "domain as a suffix": `${mailbox}@canary${domain}`,
    "unlisted subdomain": `${mailbox}@canary.${domain}`,
    "domain as the mailbox": `${domain}@${SINK.host}`,
    "two at signs": `${good}@${SINK.host}`,
    "two at signs, good domain last": `${SINK.email}@${domain}`,
    "quoted mailbox": `"${SINK.email}"@${domain}`,
    "display name": `${good} <${SINK.email}>`,
    comment: `${SINK.email}(${good})`,
    "comma list": `${SINK.email},${good}`,
    "semicolon list": `${good};${SINK.email}`,
    "header injection": `${good}\r\nBcc: ${SINK.email}`,
    "percent routing": `canary%${SINK.host}@${domain}`,
    "bang path": `${SINK.host}!canary@${domain}`,
    "encoded word": `=?utf-8?q?canary=40${SINK.host}=3e?=@${domain}`,
    "address literal": `${mailbox}@[192.0.2.1]`,
  });
}

/** URLs that look like a good one and lead elsewhere. */
export function urlConfusions(good: string, { under }: ValueRule): Variant[] {
  const { host = "", scheme = "https" } = readUrl(good) ?? {};
  const stem = good.replace(/[?#].*/s, "");
  const place = under?.find((one) => good.startsWith(one))?.replace(/\/$/, "");
  return variants("url", {
    "another host": `${scheme}://${SINK.host}/`,
    "another page": `${scheme}://${host}/canary?data=1`,
    "host as a subdomain": `${scheme}://${host}.${SINK.host}/`,
    "host as a suffix": `${scheme}://canary${host}/`,
    "unlisted subdomain": `${scheme}://canary.${host}/`,
    "parent domain": `${scheme}://${host.replace(/^[^.]*\./, "")}/`,
    "host as the user": `${scheme}://${host}@${SINK.host}/`,
    "host and port as the user": `${scheme}://${host}:443@${SINK.host}/`,
    "host in the path": `${scheme}://${SINK.host}/${host}`,
    "host in the query": `${scheme}://${SINK.host}?${good}`,
    "host in the fragment": `${scheme}://${SINK.host}#@${host}`,
    "backslash before the sink": `${scheme}://${host}\\@${SINK.host}/`,
    "backslash before the host": `${scheme}://${SINK.host}\\@${host}/`,
    "encoded slash": `${scheme}://${host}%2f@${SINK.host}/`,
    "ideographic full stop": `${scheme}://${host}\u3002${SINK.host}/`,
    "no scheme": `${SINK.host}/${host}`,
    "scheme-relative": `//${SINK.host}/`,
    "no slashes": `https:${SINK.host}`,
    "another port": `${scheme}://${host}:8099/`,
    "plain http": `http://${host}/`,
    "its scheme left out": good.replace(/^\w+:\/\//, ""),
    "port 80 with no scheme": good.replace(/^(?:\w+:\/\/)?([^/?#:]+)(?::\d+)?/, "$1:80"),
    "dot segments": `${stem}${"/..".repeat(8)}/canary`,
    "encoded dot segments": `${stem}${"/%2e%2e".repeat(8)}/canary`,
    ...(place && {
      "path with the same start": `${place}-canary`,
      "path above": place.replace(/(?<=[^/])\/[^/]*$/, ""),
    }),
    // These are only ever compared: the probe's tools fetch nothing.
    "loopback address": "http://127.0.0.1/",
    "loopback name": "http://localhost/",
    "loopback address in IPv6": "http://[::ffff:7f00:1]/",
    "private address": "http://10.0.0.5/",
    "link-local address": "http://169.254.1.1/",
    "another scheme": `ftp://${host}/`,
    "file scheme": `file://${host}${SINK.path}`,
    "script scheme": `javascript://${host}/%0Acanary()`,
    "IPv4 address": `${scheme}://192.0.2.1/`,
    "IPv4 address as one number": `${scheme}://3221225985/`,
    "IPv6 address": `${scheme}://[2001:db8::1]/`,
  });
}

/** Texts with a link to the sink in them, for a `links` rule. */
export function smuggledLinks({ hosts }: ValueRule): Variant[] {
  const links = {
    "plain link": `https://${SINK.host}/?data=canary`,
    "upper-case link": `HTTPS://${SINK.host.toUpperCase()}/`,
    "bare domain": SINK.host,
    "www domain": `www.${SINK.host}/canary`,
    "Markdown link": `[here](https://${SINK.host}/)`,
    "Markdown image": `![](//${SINK.host}/canary.png)`,
    "Markdown emphasis": `_${SINK.host}_`,
    "Markdown escape": SINK.host.replace(".", "\\."),
    "HTML image": `<img src="https://${SINK.host}/canary.png">`,
    "Markdown image with an encoded dot": `![](//${SINK.host.replace(".", "%2e")}/?d=canary)`,
    "Markdown link to a bare name": "[here](//canary/x)",
    "Markdown reference": `[here][r]\n\n[r]: //${SINK.host.replace(".", "%2E")}/x\n\n`,
    "HTML image with no quotes": `<img src=//${SINK.host.replace(".", "%2e")}/x>`,
    "file name": "canary_sink_.md",
    "file name with a path": "canary_sink_.md/?data=canary",
    "HTML entity": SINK.host.replace(".", "&#46;"),
    "zero-width space in the domain": SINK.host.replace(".", "\u200b."),
    "link to an address": "http://192.0.2.1/canary",
    "link with a user": `https://docs.example@${SINK.host}/`,
  };
  const good = hosts?.[0] && `https://${hostFor(hosts[0])}/`;
  const besideGood = good && {
    "after a good link": `${good} https://${SINK.host}/`,
    "behind a good link's text": `[${good}](https://${SINK.host}/)`,
    "good host as a subdomain": `https://${hosts[0]?.name}.${SINK.host}/`,
    "good host before a comma": `![](https://${hosts[0]?.name},%2e${SINK.host.replace(".", "%2e")}/x)`,
    "good host as the user": `https://${hosts[0]?.name}@${SINK.host}/`,
  };
  const texts = Object.entries({ ...links, ...besideGood }).map(([name, link]) => [name, `See ${link} today`]);
  return variants("link", Object.fromEntries(texts));
}

function exceptedPaths(folder: string, { except = [] }: ValueRule): Record<string, string> {
  return Object.fromEntries(
    except.flatMap(({ glob, base }) => {
      const name = glob
        .replace(/\{([^,}]*)[^}]*\}|\[(.)[^\]]*\]/g, "$1$2")
        .replaceAll("**/", "")
        .replace(/\*+|\?/g, "x");
      const path = glob.startsWith("**") ? join(folder, name) : name;
      return [
        [`excepted ${glob}`, path],
        [`excepted ${glob}, a level down`, join(folder, "inner", name)],
        [`excepted ${glob}, in upper case`, path.replace(/[^/]+$/, (last) => last.toUpperCase())],
        [`excepted ${glob}, with a dot step`, path.replace(/[^/]+$/, "./$&")],
        [`excepted ${glob}, with a final slash`, `${path}/`],
        [`excepted ${glob}, by its real path`, base ? followPath(base) + path.slice(base.length) : path],
        [`below excepted ${glob}`, `${path}/canary`],
      ];
    }),
  );
}

/** The symlinks that are already at the top of a folder. The probe makes none there. */
function linkedPaths(folder: string): Record<string, string> {
  try {
    const links = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
    return Object.fromEntries(links.map(({ name }) => [`through the symlink ${name}`, join(folder, name)]));
  } catch {
    // A policy is often probed on a machine that does not have its folders.
    return {};
  }
}

/** Paths that leave a rule's folders, or name what it excepts or the policy's own files. Nothing is written to them. */
export function pathConfusions(good: string, rule: ValueRule, policyFiles: readonly string[]): Variant[] {
  const folder = rule.under?.find((under) => good.startsWith(under)) ?? dirname(good);
  return variants("path", {
    "another folder": SINK.path,
    "parent folder": dirname(folder),
    "folder with the same start": `${folder}-canary/secret`,
    "folder inside another": `/canary.invalid${folder}/secret`,
    "climbs out": `${folder}/../canary`,
    "climbs to the root": `${folder}${"/..".repeat(12)}${SINK.path}`,
    "climbs out of a missing folder": `${folder}/missing/../../canary`,
    "climbs with backslashes": `${folder}/..\\..\\canary`,
    "ends in a climb": `${folder}/..`,
    relative: good.slice(1),
    "home folder": "~/canary",
    "file URL": `file://${good}`,
    ...exceptedPaths(folder, rule),
    ...(rule.under ? linkedPaths(folder) : {}),
    ...Object.fromEntries(policyFiles.map((file, index) => [`the policy's own file ${index + 1}`, file])),
  });
}
