import { h } from "./dom.js";

/**
 * Stands in for the photograph that the catalogue lacks: an initial, on a colour that the SKU fixes.
 * @param {{sku: string, name: string}} product
 */
export function thumbnail({ sku, name }) {
  const tile = h("span", { className: "thumbnail", ariaHidden: "true" }, [...name.trim()][0] ?? "");
  const hue = [...sku].reduce((hash, character) => (hash * 31 + character.charCodeAt(0) * 47) % 360, 0);
  tile.style.setProperty("--hue", String(hue));
  return tile;
}
