/** @typedef {Partial<Record<"id" | "className" | "role" | "ariaLabel" | "ariaHidden" | "href" | "type" | "min" | "max", string>
 *   & {hidden: boolean, required: boolean, tabIndex: number, onclick: () => void}>} Properties */

/**
 * Builds an element. String children become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Properties} [properties]
 * @param {(Node | string | false)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child !== false));
  return element;
}

/**
 * @param {string} label
 * @param {() => void} action
 * @param {Properties} [properties]
 */
export function button(label, action, properties) {
  return h("button", { type: "button", onclick: () => action(), ...properties }, label);
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The page has no #${id}`);
  return element;
}

/** @param {string} id */
export function fieldById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * Tells a screen reader what others can see for themselves.
 * @param {string} text
 */
export function announce(text) {
  byId("announcer").textContent = text;
}
