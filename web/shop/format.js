import { byId } from "./dom.js";

/** @type {Record<string, number>} */
const currencyDigits = JSON.parse(byId("currency-digits").textContent);

/**
 * @param {number} minorUnits
 * @param {string} currency
 */
export function money(minorUnits, currency) {
  const digits = currencyDigits[currency] ?? 2;
  // Intl reads a string exactly, whereas dividing a large amount would lose its last digits.
  const amount = /** @type {`${number}`} */ (`${minorUnits}e-${digits}`);
  return new Intl.NumberFormat(undefined, { style: "currency", currency, minimumFractionDigits: digits, maximumFractionDigits: digits }).format(amount);
}

/** @param {string} timestamp */
export function dateTime(timestamp) {
  return new Date(timestamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** @param {string} timestamp */
export function ago(timestamp) {
  const seconds = Math.floor((Date.now() - Date.parse(timestamp)) / 1000);
  if (seconds < 5) return "a moment ago";
  if (seconds < 60) return `${seconds} seconds ago`;
  return seconds < 3600 ? `${count(Math.floor(seconds / 60), "minute")} ago` : `on ${dateTime(timestamp)}`;
}

/**
 * @param {number} n
 * @param {string} noun
 */
export function count(n, noun) {
  return `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {string[]} names */
export function list(names) {
  const shown = 3;
  const parts = names.length > shown + 1 ? [...names.slice(0, shown), `${names.length - shown} more`] : names;
  return new Intl.ListFormat("en-GB").format(parts);
}
