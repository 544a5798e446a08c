import { button, byId, h } from "./dom.js";

/** @typedef {[label: string, action: () => void]} Choice */

/**
 * @typedef {object} Notice
 * @property {string} title
 * @property {string} text
 * @property {Choice[]} [choices] The ways on.
 * @property {boolean} [waiting] The page is still at work.
 */

/**
 * Shows a message above the order button, or clears it.
 * @param {Notice | null} notice
 */
export function showNotice(notice) {
  const box = byId("notice");
  const choices = notice?.choices ?? [];
  const wording = notice ? [notice.title, notice.text, ...choices.map(([label]) => label)].join("") : "";
  // Rebuilding the same notice would drop the focus, and have a screen reader say it again.
  if (box.textContent === wording) return;
  if (box.contains(document.activeElement)) box.focus();
  box.replaceChildren();
  if (!notice) return;

  const actions = h("p", { className: "actions" }, ...choices.map(([label, action]) => button(label, action)));
  // The second click of a double click on "Place order" must not land on "Order it again".
  actions.addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), { capture: true });
  box.append(h("div", { className: notice.waiting ? "notice waiting" : "notice" },
    h("strong", {}, notice.title), h("p", {}, notice.text), choices.length > 0 && actions));
}
