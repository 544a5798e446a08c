/** @import { Checkout, Product } from "../client.js" */
/** @import { Basket } from "./basket.js" */
import { announce, button, byId, fieldById, h } from "./dom.js";
import { money } from "./format.js";
import { pagedList } from "./paged-list.js";
import { thumbnail } from "./thumbnail.js";

const PAGE_SIZE = 24;
const TYPING_PAUSE_MS = 200;

/**
 * Wires up the product list and its search. Returns a function that loads it afresh.
 * @param {Checkout} checkout
 * @param {Basket} basket
 */
export function catalogue(checkout, basket) {
  const search = fieldById("search");
  const reload = pagedList("products", {
    fetchPage: (cursor) => checkout.products({ q: search.value.trim(), limit: PAGE_SIZE, cursor }),
    row: (product) => productCard(product, basket),
    none: () => (search.value.trim() ? `Nothing matches “${search.value.trim()}”.` : "This shop has no products yet."),
  });

  let typing = 0;
  search.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(reload, TYPING_PAUSE_MS);
  };
  byId("search-form").onsubmit = (event) => event.preventDefault();
  return reload;
}

/**
 * @param {Product} product
 * @param {Basket} basket
 */
function productCard(product, basket) {
  const hint = h("p", { className: "hint", role: "alert", hidden: true });

  function add() {
    const currency = basket.currency ?? product.currency;
    hint.hidden = currency === product.currency;
    if (!hint.hidden) {
      hint.textContent = `Your basket is in ${currency}. Order or empty it before adding something in ${product.currency}.`;
      return;
    }
    const quantity = (basket.line(product.sku)?.quantity ?? 0) + 1;
    basket.set(product, quantity);
    announce(`${product.name}: ${quantity} in your basket.`);
  }

  const card = h("li", { className: product.in_stock ? "" : "sold-out" },
    thumbnail(product),
    h("h2", {}, product.name),
    h("p", { className: "quiet sku" }, product.sku),
    hint,
    h("p", { className: "buy" },
      h("strong", {}, money(product.price, product.currency)),
      product.in_stock ? button("Add", add, { ariaLabel: `Add ${product.name}` }) : h("span", { className: "badge" }, "Sold out")));
  card.dataset.sku = product.sku;
  return card;
}
