/** @import { Basket, Line } from "./basket.js" */
import { MAX_QUANTITY } from "./basket.js";
import { announce, button, byId, fieldById, h } from "./dom.js";
import { count, money } from "./format.js";
import { thumbnail } from "./thumbnail.js";

/**
 * Keeps the basket's card, the count in the header and the phone's bottom bar up to date.
 * @param {Basket} basket
 */
export function showBasket(basket) {
  /**
   * Rows are updated in place, because replacing one would drop the keyboard's focus.
   * @type {Map<string, ReturnType<typeof lineRow>>}
   */
  const rows = new Map();
  const note = fieldById("note");
  note.oninput = () => (basket.note = note.value);

  function render() {
    const { lines, currency } = basket;
    const skus = new Set(lines.map(({ product }) => product.sku));
    for (const [sku, row] of rows) {
      if (skus.has(sku)) continue;
      rows.delete(sku);
      row.element.remove();
    }
    for (const line of lines) {
      const row = rows.get(line.product.sku) ?? lineRow(basket, line);
      rows.set(line.product.sku, row);
      row.update(line);
      if (!row.element.isConnected) byId("lines").append(row.element);
    }

    const units = lines.reduce((sum, line) => sum + line.quantity, 0);
    const total = currency ? money(basket.total, currency) : "";
    byId("basket-count").textContent = units > 99 ? "99+" : String(units);
    byId("total").textContent = total;
    byId("basket-bar").replaceChildren(h("span", {}, `View basket · ${count(units, "item")}`), h("span", {}, total));
    byId("basket-empty").hidden = units > 0;
    for (const id of ["basket-summary", "basket-bar"]) byId(id).hidden = units === 0;
    if (note.value !== basket.note) note.value = basket.note;
    if (note.value) byId("note-box").toggleAttribute("open", true);
  }

  basket.addEventListener("change", render);
  render();
}

/**
 * @param {Basket} basket
 * @param {Line} line
 */
function lineRow(basket, line) {
  const { name, sku } = line.product;

  /** @param {number} quantity */
  function setQuantity(quantity) {
    if (quantity === 0) byId("basket-title").focus();
    basket.set(line.product, quantity);
    announce(quantity === 0 ? `Removed ${name}.` : `${name}: ${line.quantity}.`);
  }

  const field = h("input", { type: "number", min: "1", max: String(MAX_QUANTITY), required: true, ariaLabel: `Quantity of ${name}` });
  field.onchange = () => setQuantity(field.valueAsNumber >= 0 ? Math.floor(field.valueAsNumber) : line.quantity);
  const amount = h("span", { className: "amount" });
  const element = h("li", {},
    thumbnail(line.product),
    h("span", { className: "name" }, name),
    amount,
    h("span", { className: "stepper" },
      button("−", () => setQuantity(line.quantity - 1), { ariaLabel: `One fewer ${name}` }),
      field,
      button("+", () => setQuantity(line.quantity + 1), { ariaLabel: `One more ${name}` })),
    button("Remove", () => setQuantity(0), { className: "link", ariaLabel: `Remove ${name}` }));
  element.dataset.sku = sku;

  return {
    element,
    /** @param {Line} latest */
    update(latest) {
      line = latest;
      field.value = String(line.quantity);
      amount.textContent = money(line.product.price * line.quantity, line.product.currency);
    },
  };
}
