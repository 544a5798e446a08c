/**
 * One JSON value in browser storage, or in memory while storage is blocked or full.
 * @template T
 */
export class Slot {
  #storage;
  #name;
  #value;
  #unsaved = false;

  /**
   * @param {"localStorage" | "sessionStorage"} storage
   * @param {string} name
   * @param {T} initial
   */
  constructor(storage, name, initial) {
    this.#storage = storage;
    this.#name = `orderonce:${name}`;
    this.#value = initial;
  }

  /** @returns {T} */
  get() {
    try {
      return (this.#unsaved ? null : JSON.parse(window[this.#storage].getItem(this.#name) ?? "null")) ?? this.#value;
    } catch {
      return this.#value;
    }
  }

  /** @param {T} value */
  set(value) {
    this.#value = value;
    try {
      window[this.#storage].setItem(this.#name, JSON.stringify(value));
      this.#unsaved = false;
    } catch {
      this.#unsaved = true;
    }
  }
}
