/** @import { Problem, State } from "../client.js" */
import { RefusalError } from "../client.js";

export const SIGN_IN_AGAIN = "Your sign-in has run out. Sign in on the shop’s website and follow its link here.";
const BUSY = "The shop is busy. Wait a moment, then try again.";
const TOO_LARGE = "This basket is too large for one order. Split it into smaller ones.";

/** @type {Record<string, string>} */
const REFUSALS = {
  unauthorized: SIGN_IN_AGAIN,
  forbidden: "This shop does not allow that from this page. Use the shop’s own website.",
  not_found: "We found no such order of yours. If you made it under another sign-in, look for it there.",
  key_taken: "This order was begun under another sign-in, or before your cookies were cleared. It may have gone through, so ask the shop before you order again.",
  invalid_transition: "The shop has already confirmed this order, so it can’t be cancelled here. Contact the shop.",
  too_large: TOO_LARGE,
  http_413: TOO_LARGE,
  rate_limited: BUSY,
  unavailable: BUSY,
};

/**
 * Why an order is still unsettled.
 * @type {Record<NonNullable<State["trouble"]>, string>}
 */
export const TROUBLES = {
  offline: "You are offline. We’ll carry on as soon as you are back.",
  no_answer: "We haven’t heard back from the shop, so we’re asking again.",
  busy: "The shop is busy, so we’re asking again.",
  unauthorized: SIGN_IN_AGAIN,
};

/** @param {Problem} problem */
export function explainProblem({ code, errors }) {
  if (errors?.length) return `The shop can’t take this as it stands (${errors[0].detail}). Change it and try again.`;
  return REFUSALS[code] ?? "Something went wrong at the shop. Please try again.";
}

/** @param {unknown} error What a read or a cancel threw. */
export function explainError(error) {
  if (error instanceof RefusalError) return explainProblem(error.problem);
  return "We couldn’t reach the shop. Check your connection, then try again.";
}
