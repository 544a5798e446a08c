/** @import { Checkout, Order } from "../client.js" */
import { h } from "./dom.js";
import { dateTime, list, money } from "./format.js";
import { pagedList } from "./paged-list.js";

const PAGE_SIZE = 20;

/**
 * Wires up the list of past orders. Returns a function that loads it afresh.
 * @param {Checkout} checkout
 */
export function pastOrders(checkout) {
  return pagedList("orders", {
    fetchPage: (cursor) => checkout.orders({ limit: PAGE_SIZE, cursor }),
    none: () => "You have not ordered anything yet.",
    row: (order) => h("li", {},
      h("a", { href: orderLink(order.order_no), className: "card" },
        h("span", { className: "name" }, list(order.items.map((item) => item.name))),
        h("span", { className: "amount" }, money(order.total, order.currency)),
        h("span", { className: "quiet" }, dateTime(order.created_at), h("code", {}, order.order_no)),
        statusBadge(order))),
  });
}

/** @param {string} orderNo */
export function orderLink(orderNo) {
  return `#/orders/${orderNo}`;
}

/** @param {Order} order */
export function statusBadge({ status }) {
  return h("span", { className: `badge ${status}` }, status);
}
