/** @import { Checkout, Order } from "../client.js" */
import { button, byId, h } from "./dom.js";
import { dateTime, money } from "./format.js";
import { orderLink, statusBadge } from "./orders.js";
import { explainError } from "./sentences.js";
import { thumbnail } from "./thumbnail.js";

/** The page of one order, which is also the confirmation. */
export class OrderView {
  #checkout;
  #sheet = byId("view-order");
  #orderNo = "";
  /** @type {Order | null} */
  #justPlaced = null;

  /** @param {Checkout} checkout */
  constructor(checkout) {
    this.#checkout = checkout;
  }

  /**
   * Has the next `show` of this order thank the buyer, with no call that could fail.
   * @param {Order} order
   */
  expect(order) {
    this.#justPlaced = order;
  }

  /** @param {string} orderNo */
  async show(orderNo) {
    this.#orderNo = orderNo;
    const placed = this.#justPlaced?.order_no === orderNo ? this.#justPlaced : null;
    this.#justPlaced = null;
    if (placed) this.#render(placed, true);
    else this.#sheet.replaceChildren(h("p", { className: "quiet" }, "Loading…"));
    try {
      // A replay is the order as it was first placed; it may have moved on since.
      const order = await this.#checkout.order(orderNo);
      if (orderNo === this.#orderNo && order.version !== placed?.version) this.#render(order, false);
    } catch (error) {
      if (orderNo !== this.#orderNo || placed) return;
      this.#fill("We can’t show this order",
        h("p", {}, explainError(error)),
        h("p", { className: "actions" }, button("Try again", () => this.show(orderNo)), h("a", { href: "#/orders" }, "See your orders")));
    }
  }

  /**
   * @param {Order} order
   * @param {boolean} isNew
   */
  #render(order, isNew) {
    const { currency, status, duplicate_of: repeats } = order;
    const note = order.metadata?.note;
    const thanks = isNew && status === "placed";
    this.#fill(thanks ? "Thank you. Your order is placed." : `Your order is ${status}`,
      h("dl", {},
        fact("Order number", h("code", { id: "order-number" }, order.order_no)),
        fact("Date", dateTime(order.created_at)),
        fact("Status", statusBadge(order)),
        !!repeats && fact("A repeat of", h("a", { href: orderLink(repeats) }, h("code", {}, repeats))),
        typeof note === "string" && fact("Delivery note", note)),
      h("ul", { className: "lines" },
        ...order.items.map((item) => h("li", {},
          thumbnail(item),
          h("span", { className: "name" }, item.name),
          h("span", { className: "amount" }, money(item.unit_price * item.quantity, currency)),
          h("span", { className: "quiet" }, `${item.quantity.toLocaleString()} × ${money(item.unit_price, currency)}`)))),
      ...order.adjustments.map(({ name, amount }) => h("p", { className: "adjustment" }, h("span", {}, name), money(amount, currency))),
      h("p", { className: "total" }, h("span", {}, "Total"), h("strong", {}, money(order.total, currency))),
      h("p", { className: "notice", id: "cancel-problem", role: "alert", hidden: true }),
      h("p", { className: "actions" },
        h("a", { href: "#/", className: "primary" }, "Continue shopping"),
        status === "placed" && button("Cancel order", () => this.#askToCancel(order), { id: "cancel" })));
    if (thanks) this.#sheet.prepend(h("span", { className: "tick" }));
  }

  /**
   * @param {string} title
   * @param {Node[]} content
   */
  #fill(title, ...content) {
    const heading = h("h1", { tabIndex: -1 }, title);
    this.#sheet.replaceChildren(heading, ...content);
    heading.focus({ preventScroll: true });
  }

  /** @param {Order} order */
  #askToCancel(order) {
    const dialog = /** @type {HTMLDialogElement} */ (byId("cancel-dialog"));
    const problem = byId("cancel-problem");
    dialog.returnValue = "";
    dialog.onclose = async () => {
      if (dialog.returnValue !== "cancel") return;
      try {
        const cancelled = await this.#checkout.cancel(order.order_no);
        if (order.order_no === this.#orderNo) this.#render(cancelled, false);
      } catch (error) {
        problem.hidden = false;
        problem.textContent = explainError(error);
      }
    };
    dialog.showModal();
  }
}

/**
 * @param {string} term
 * @param {Node | string} value
 */
function fact(term, value) {
  return h("div", {}, h("dt", {}, term), h("dd", {}, value));
}
