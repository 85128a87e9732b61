import { useLayoutEffect, useState } from "preact/hooks";
import { session } from "./api.js";

/** The view, the one thing that it shows, and its filters. They live in the address after `#`, to be shared. */
export interface Route {
  view: string;
  id: string;
  params: URLSearchParams;
}

/** Filters by name, as the address and the service both spell them. */
export type Filter = Record<string, string>;

function readRoute(): Route {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    session.start(token);
    history.replaceState(null, "", "#/");
  }
  const [, view = "", id = "", query] = /^#\/([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  // Unlike decodeURIComponent, this does not throw on an address that was cut short.
  return { view, id: new URLSearchParams(`id=${id}`).get("id") ?? "", params: new URLSearchParams(query) };
}

/** The current route. A link that ends in `#token=…` signs in, and the token leaves the address at once. */
export function useRoute(): Route {
  const [route, setRoute] = useState(readRoute);
  useLayoutEffect(() => {
    const update = (): void => setRoute(readRoute());
    addEventListener("hashchange", update);
    addEventListener("refilter", update);
    return () => {
      removeEventListener("hashchange", update);
      removeEventListener("refilter", update);
    };
  }, []);
  return route;
}

/** A query string. Empty filters are left out. */
export function queryOf(filter: Filter): string {
  return new URLSearchParams(Object.entries(filter).filter(([, value]) => value !== "")).toString();
}

/** The filters of these names that the address sets. */
export function filterIn(params: URLSearchParams, names: readonly string[]): Filter {
  return Object.fromEntries([...params].filter(([name, value]) => names.includes(name) && value !== ""));
}

/** The address of a view. */
export function linkTo(view: string, filter: Filter = {}): string {
  const query = queryOf(filter);
  return `#/${view}${query && `?${query}`}`;
}

/** The address of one hold, call, conversation or record. */
export function linkToOne(view: string, id: string, filter?: Filter): string {
  return linkTo(`${view}/${encodeURIComponent(id)}`, filter);
}

/** Puts filters in the address at once, with no new step for Back. */
export function refilter(view: string, filter: Filter): void {
  history.replaceState(null, "", linkTo(view, filter));
  dispatchEvent(new Event("refilter"));
}
