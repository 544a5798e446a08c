/** @import { Checkout, Order, Outcome, Problem } from "../client.js" */
/** @import { Basket } from "./basket.js" */
/** @import { Choice, Notice } from "./notice.js" */
import { byId } from "./dom.js";
import { ago, list, money } from "./format.js";
import { showNotice } from "./notice.js";
import { SIGN_IN_AGAIN, TROUBLES, explainProblem } from "./sentences.js";

/**
 * @typedef {object} Screens
 * @property {(order: Order) => void} confirm
 * @property {(order: Order) => void} viewOrder
 * @property {() => void} viewBasket
 * @property {() => void} reloadCatalogue
 */

/** @typedef {Notice & {override?: string}} Verdict `override` labels a button that orders all the same. */

/** The order button, and what the buyer is told once they have pressed it. */
export class Ordering {
  #checkout;
  #basket;
  #screens;
  /**
   * The last outcome, until the buyer changes the basket or orders again.
   * @type {Verdict | null}
   */
  #verdict = null;
  /** Counts presses, so that only the latest one's outcome is shown. */
  #presses = 0;

  /**
   * @param {Checkout} checkout
   * @param {Basket} basket
   * @param {Screens} screens
   */
  constructor(checkout, basket, screens) {
    this.#checkout = checkout;
    this.#basket = basket;
    this.#screens = screens;
    byId("place").onclick = () => this.#place();
    checkout.addEventListener("change", () => this.#render());
    basket.addEventListener("edit", () => (this.#verdict = null));
    basket.addEventListener("change", () => this.#render());
    this.#render();
  }

  /** Settles what an earlier visit, or another tab, left in doubt. */
  async resume() {
    const press = this.#presses;
    for (const outcome of await this.#checkout.resume()) if (press === this.#presses) await this.#show(outcome);
  }

  /** @param {{allow_duplicate?: boolean}} [confirmation] */
  async #place(confirmation) {
    const press = ++this.#presses;
    this.#verdict = null;
    this.#render();
    const outcome = await this.#checkout.place({ ...this.#basket.request, ...confirmation });
    if (press === this.#presses) await this.#show(outcome);
  }

  /** @param {Outcome} outcome */
  async #show(outcome) {
    if (outcome.status === "placed") {
      this.#basket.deductOnce(outcome.order);
      this.#screens.confirm(outcome.order);
      return;
    }
    this.#verdict = await this.#explain(outcome);
    this.#render();
    this.#screens.viewBasket();
    byId("notice").focus();
  }

  /**
   * @param {Exclude<Outcome, {status: "placed"}>} outcome
   * @returns {Promise<Verdict> | Verdict}
   */
  #explain(outcome) {
    switch (outcome.status) {
      case "earlier":
        return this.#earlierOrder(outcome.order);
      case "refused":
        return this.#refusal(outcome.problem);
      case "abandoned":
        return { title: "Nothing was ordered", text: "That attempt has been called off for good. Place the order when you are ready." };
      case "suspended":
        return { title: "Your order is on hold", text: `${SIGN_IN_AGAIN} We’ll then find out whether it went through.` };
    }
  }

  /**
   * @param {Problem} problem
   * @returns {Promise<Verdict>}
   */
  async #refusal(problem) {
    const { code, order, skus = [] } = problem;
    if (code === "key_reused" && order) return this.#earlierOrder(order);
    if (code === "possible_duplicate" && order) {
      return {
        title: `You ordered this ${ago(order.created_at)}`,
        text: "That order went through, so we haven’t placed another.",
        choices: [["View that order", () => this.#view(order, () => this.#basket.deduct(order))]],
        override: "Order it again",
      };
    }
    if (code === "out_of_stock" || code === "unknown_product") {
      await this.#refreshProducts(skus);
      const products = skus.flatMap((sku) => this.#basket.line(sku)?.product ?? []);
      const names = list(products.map(({ name }) => name)) || "something in that order";
      const someLeft = code === "out_of_stock" && products.some((product) => product.in_stock);
      return {
        title: someLeft ? "Not enough in stock" : code === "out_of_stock" ? "Sold out" : "No longer sold",
        text: someLeft
          ? `We have too few of ${names}, so nothing was ordered. Lower the quantity, or remove it.`
          : `We can’t supply ${names}, so nothing was ordered.`,
        choices: [["Remove from basket", () => this.#basket.remove(skus)]],
      };
    }
    if (code === "price_changed") {
      await this.#refreshProducts(this.#basket.lines.map(({ product }) => product.sku));
      const { currency } = this.#basket;
      const total = currency && problem.total !== undefined ? ` The total is now ${money(problem.total, currency)}.` : "";
      return { title: "A price has changed", text: `Nothing was ordered.${total} Check your basket, then place the order again.` };
    }
    return { title: "We couldn’t place this order", text: explainProblem(problem) };
  }

  /**
   * @param {Order} order
   * @returns {Verdict}
   */
  #earlierOrder(order) {
    const bought = list(order.items.map(({ name, quantity }) => `${quantity} × ${name}`));
    return {
      title: "Your earlier order went through",
      text: `You ordered ${bought} ${ago(order.created_at)}, before you changed the basket. We haven’t placed a second order.`,
      choices: [["View that order", () => this.#view(order, () => this.#basket.deductOnce(order))]],
      override: "Order this basket too",
    };
  }

  /**
   * The buyer accepts an earlier order in place of the basket.
   * @param {Order} order
   * @param {() => void} deduct
   */
  #view(order, deduct) {
    this.#verdict = null;
    deduct();
    this.#render();
    this.#screens.viewOrder(order);
  }

  /**
   * Brings the basket's prices and stock up to date. A product that cannot be fetched stays as it was.
   * @param {string[]} skus
   */
  async #refreshProducts(skus) {
    this.#screens.reloadCatalogue();
    await Promise.allSettled(skus.map(async (sku) => {
      const product = await this.#checkout.product(sku);
      this.#basket.set(product, this.#basket.line(sku)?.quantity ?? 0);
    }));
  }

  #render() {
    const { phase, key, trouble, saved } = this.#checkout.state;
    const isEmpty = this.#basket.lines.length === 0;
    const isSending = phase !== "idle" && !trouble;
    const place = byId("place");
    // While the buyer is asked about an earlier order, only their answer may place another.
    place.hidden = isEmpty || (!trouble && !!this.#verdict?.override);
    place.textContent = isSending ? "Placing your order…" : "Place order";
    place.toggleAttribute("disabled", isSending);
    byId("held").hidden = !key || (isEmpty && phase === "idle");
    byId("held-number").textContent = key;

    if (!trouble) return this.#renderVerdict(isEmpty);
    const reassurance = saved ? "Your order is saved, and won’t be placed twice." : "Keep this page open: your browser would not let us save the order.";
    showNotice({
      waiting: true,
      title: phase === "voiding" ? "Checking your last attempt" : "Your order is not confirmed yet",
      text: `${TROUBLES[trouble]} ${reassurance}`,
      choices: phase === "sending" ? [["Stop trying", () => this.#checkout.abandon()]] : [],
    });
  }

  /** @param {boolean} isEmpty Another tab can empty the basket under a verdict. */
  #renderVerdict(isEmpty) {
    if (!this.#verdict) return showNotice(null);
    const { override, choices = [] } = this.#verdict;
    /** @type {Choice[]} */
    const again = override && !isEmpty ? [[override, () => this.#place({ allow_duplicate: true })]] : [];
    showNotice({ ...this.#verdict, choices: [...choices, ...again] });
  }
}
