/** @import { Order, OrderRequest, Product } from "../client.js" */
import { Slot } from "./slot.js";

/** @typedef {{product: Product, quantity: number}} Line */
/** @typedef {{lines: Line[], note: string, deducted: string[]}} Contents */

export const MAX_QUANTITY = 1_000_000;
const DEDUCTIONS_REMEMBERED = 20;

/** The basket, which all the visitor's tabs share. It fires "change", after "edit" if this tab made it. */
export class Basket extends EventTarget {
  /** @type {Slot<Contents>} */
  #slot = new Slot("localStorage", "basket", { lines: [], note: "", deducted: [] });

  constructor() {
    super();
    // A page restored by Back has missed the storage events of its time away.
    for (const type of ["storage", "pageshow"]) addEventListener(type, () => this.dispatchEvent(new Event("change")));
  }

  get lines() {
    return this.#slot.get().lines;
  }

  get note() {
    return this.#slot.get().note;
  }

  set note(note) {
    this.#update({ note });
  }

  get total() {
    return this.lines.reduce((sum, { product, quantity }) => sum + product.price * quantity, 0);
  }

  /** @returns {string | undefined} */
  get currency() {
    return this.lines[0]?.product.currency;
  }

  /** @returns {OrderRequest} */
  get request() {
    return {
      items: this.lines.map(({ product, quantity }) => ({ sku: product.sku, quantity })),
      expected_total: this.total,
      ...(this.note.trim() && { metadata: { note: this.note.trim() } }),
    };
  }

  /** @param {string} sku */
  line(sku) {
    return this.lines.find(({ product }) => product.sku === sku);
  }

  /**
   * @param {Product} product
   * @param {number} quantity 0 removes the line.
   */
  set(product, quantity) {
    const lines = [...this.lines];
    const index = lines.findIndex((line) => line.product.sku === product.sku);
    lines[index < 0 ? lines.length : index] = { product, quantity: Math.min(quantity, MAX_QUANTITY) };
    this.#update({ lines: lines.filter((line) => line.quantity > 0) });
  }

  /** @param {string[]} skus */
  remove(skus) {
    this.#update({ lines: this.lines.filter(({ product }) => !skus.includes(product.sku)) });
  }

  /**
   * Takes out what an order bought, and leaves what was added since.
   * @param {Order} order
   */
  deduct(order) {
    const bought = new Map(order.items.map(({ sku, quantity }) => [sku, quantity]));
    const lines = this.lines
      .map(({ product, quantity }) => ({ product, quantity: quantity - (bought.get(product.sku) ?? 0) }))
      .filter((line) => line.quantity > 0);
    this.#update({
      lines,
      note: lines.length > 0 ? this.note : "",
      deducted: [...this.#slot.get().deducted, order.order_no].slice(-DEDUCTIONS_REMEMBERED),
    });
  }

  /**
   * Deducts an order unless that has been done: several tabs may learn of one order.
   * @param {Order} order
   */
  deductOnce(order) {
    if (!this.#slot.get().deducted.includes(order.order_no)) this.deduct(order);
  }

  clear() {
    this.#update({ lines: [], note: "" });
  }

  /** @param {Partial<Contents>} change */
  #update(change) {
    this.#slot.set({ ...this.#slot.get(), ...change });
    this.dispatchEvent(new Event("edit"));
    this.dispatchEvent(new Event("change"));
  }
}
