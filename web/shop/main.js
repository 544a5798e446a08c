import { Checkout, customerOf } from "../client.js";
import { showBasket } from "./basket-view.js";
import { Basket } from "./basket.js";
import { catalogue } from "./catalogue.js";
import { demoFetch } from "./demo.js";
import { byId } from "./dom.js";
import { canOrder, jwt, signInFromLink } from "./login.js";
import { OrderView } from "./order-view.js";
import { Ordering } from "./ordering.js";
import { orderLink, pastOrders } from "./orders.js";

/** Each view's title, the sections that it shows, and its link in the header. */
const VIEWS = {
  shop: { title: "Shop", sections: ["view-catalogue", "side"], link: "nav-shop" },
  basket: { title: "Your basket", sections: ["side", "view-catalogue"], link: "nav-basket" },
  orders: { title: "Your orders", sections: ["view-orders"], link: "nav-orders" },
  order: { title: "Your order", sections: ["view-order", "side"], link: "nav-orders" },
  "signed-out": { title: "Sign in", sections: ["view-signed-out"], link: "" },
};

const checkout = new Checkout({
  url: new URL(".", location.href),
  jwt: () => jwt.get() || null,
  fetch: document.getElementById("demo") ? demoFetch() : undefined,
});
const basket = new Basket();
const reloadCatalogue = catalogue(checkout, basket);
const reloadOrders = pastOrders(checkout);
const orderView = new OrderView(checkout);
const ordering = new Ordering(checkout, basket, {
  confirm(order) {
    orderView.expect(order);
    go(orderLink(order.order_no));
  },
  viewOrder: (order) => go(orderLink(order.order_no)),
  viewBasket: () => go("#/basket"),
  reloadCatalogue,
});

/** @param {string} hash */
function go(hash) {
  if (location.hash !== hash) history.pushState(null, "", hash);
  route();
}

/** Shows the view that the address names. */
function route({ moveFocus = true } = {}) {
  const [, page, orderNo] = location.hash.split("/");
  const named = page === "orders" && orderNo ? "order" : page === "orders" || page === "basket" ? page : "shop";
  const name = canOrder() ? named : "signed-out";
  const view = VIEWS[name];
  const wasBrowsing = !byId("view-catalogue").hidden;

  document.body.dataset.view = name;
  document.title = `${view.title} · OrderOnce`;
  for (const { sections, link } of Object.values(VIEWS)) {
    for (const id of sections) byId(id).hidden = !view.sections.includes(id);
    if (link) byId(link).ariaCurrent = link === view.link ? "page" : null;
  }
  if (name === "order") void orderView.show(orderNo);
  if (name === "orders") void reloadOrders();
  if (!wasBrowsing && view.sections.includes("view-catalogue")) void reloadCatalogue();
  if (!moveFocus) return;
  scrollTo(0, 0);
  /** @type {HTMLElement | null} */ (byId(view.sections[0]).querySelector("[tabindex]"))?.focus();
}

/** Starts the page for whoever is now signed in. */
function start() {
  byId("account").hidden = !jwt.get();
  byId("customer").textContent = jwt.get() && customerOf(jwt.get());
  // Hiding the catalogue has route() fetch it again, as this customer.
  byId("view-catalogue").hidden = true;
  byId("orders").replaceChildren();
  route({ moveFocus: false });
  if (canOrder()) void ordering.resume();
}

byId("sign-out").onclick = () => {
  jwt.set("");
  basket.clear();
  history.replaceState(null, "", "#/");
  start();
};
addEventListener("hashchange", () => (signInFromLink() ? start() : route()));
showBasket(basket);
signInFromLink();
start();
