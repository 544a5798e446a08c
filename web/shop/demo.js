import { byId, fieldById, h } from "./dom.js";
import { count } from "./format.js";

const COPIES = 10;

/**
 * Returns a fetch that stages the mishaps ticked in the demo panel, and lists each attempt at the
 * latest order. The requests are real, and the tally is counted from the service's answers.
 */
export function demoFetch() {
  const attempts = byId("demo-attempts");
  /** @type {Set<string>} */
  const orderNumbers = new Set();
  let listedKey = "";

  /**
   * @param {URL} url
   * @param {RequestInit} init
   * @param {boolean} loseAnswer
   */
  async function attempt(url, init, loseAnswer) {
    const row = h("li", {}, "Sending…");
    attempts.append(row);
    const response = await fetch(url, init).finally(() => (row.textContent = "No answer"));
    const { order_no: orderNo, code } = await response.clone().json().catch(() => ({}));
    const replayed = response.headers.has("Idempotent-Replayed");
    if (orderNo) orderNumbers.add(orderNo);
    const result = orderNo ? (replayed ? "replayed" : "created") : "refused";
    row.className = result;
    row.textContent = `${response.status} ${code ?? result}${loseAnswer ? ", answer lost" : ""}`;
    return response;
  }

  /**
   * @param {URL} url
   * @param {RequestInit} init
   */
  return async (url, init) => {
    const key = new Headers(init.headers).get("Idempotency-Key");
    if (!key) return fetch(url, init);
    if (key !== listedKey) {
      listedKey = key;
      attempts.replaceChildren();
      orderNumbers.clear();
    }
    const loseAnswer = untick("demo-lose");
    const copies = Array.from({ length: untick("demo-copies") ? COPIES : 1 }, () => attempt(url, init, loseAnswer));
    await Promise.allSettled(copies);
    byId("demo-tally").textContent = `${count(attempts.children.length, "attempt")}, ${count(orderNumbers.size, "order")}`;
    if (loseAnswer) throw new TypeError("The demo panel lost this answer");
    return copies[0];
  };
}

/**
 * Clears a checkbox, and says whether it was ticked.
 * @param {string} id
 */
function untick(id) {
  const box = fieldById(id);
  const wasTicked = box.checked;
  box.checked = false;
  return wasTicked;
}
