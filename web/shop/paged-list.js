/** @import { Page } from "../client.js" */
import { button, byId, h } from "./dom.js";
import { explainError } from "./sentences.js";

/**
 * Fills the list #id a page at a time, and #id-end with what follows it. Returns a function that
 * starts again from the first page.
 * @template T
 * @param {string} id
 * @param {{fetchPage: (cursor?: string) => Promise<Page<T>>, row: (item: T) => HTMLElement, none: () => string}} source
 */
export function pagedList(id, { fetchPage, row, none }) {
  const list = byId(id);
  const end = byId(`${id}-end`);
  let latestLoad = 0;
  let shown = "";

  /** @param {string} [cursor] */
  async function load(cursor) {
    const thisLoad = ++latestLoad;
    if (cursor || !list.hasChildNodes()) end.replaceChildren(h("p", {}, "Loading…"));
    try {
      const { data, next_cursor: next } = await fetchPage(cursor);
      if (thisLoad !== latestLoad) return;
      const rows = data.map(row);
      const content = JSON.stringify(data);
      if (cursor) {
        list.append(...rows);
        /** @type {HTMLElement | null | undefined} */ (rows[0]?.querySelector("a, button"))?.focus();
      } else if (content !== shown || list.children.length !== rows.length) {
        // Unchanged rows stay, since replacing them would swallow a click in progress.
        list.replaceChildren(...rows);
        shown = content;
      }
      end.replaceChildren(next ? button("Show more", () => load(next)) : list.hasChildNodes() ? "" : h("p", {}, none()));
    } catch (error) {
      if (thisLoad !== latestLoad) return;
      if (!cursor) list.replaceChildren();
      end.replaceChildren(h("p", {}, explainError(error)), button("Try again", () => load(cursor)));
    }
  }

  return () => load();
}
