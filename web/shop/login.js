import { Slot } from "./slot.js";

/** The customer's JWT, kept for this tab only. Empty for a guest. */
export const jwt = new Slot("sessionStorage", "jwt", "");

/**
 * Takes the JWT from a link of the form /#jwt=…, and says whether there was one. A fragment
 * reaches no server's log, and it is taken out of the address so that nobody shares it.
 */
export function signInFromLink() {
  const handed = new URLSearchParams(location.hash.slice(1)).get("jwt");
  if (handed === null) return false;
  jwt.set(handed);
  history.replaceState(null, "", "#/");
  return true;
}

export function canOrder() {
  return jwt.get() !== "" || "guests" in document.body.dataset;
}
