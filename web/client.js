/**
 * The OrderOnce client for browsers: one press of "Place order" becomes at most one order, through
 * lost answers, reloads and second tabs.
 *
 *     const checkout = new Checkout({ url: "https://orders.example.com", jwt: () => login.jwt() });
 *     checkout.resume().then((outcomes) => outcomes.forEach(show));
 *     button.onclick = async () => show(await checkout.place({ items }));
 *
 * It is one file so that a shop can import it from the service or copy it.
 * @module
 */

/**
 * @typedef {object} OrderRequest
 * @property {{sku: string, quantity: number}[]} items
 * @property {number} [expected_total] The total that the buyer saw, in minor units.
 * @property {boolean} [allow_duplicate] The buyer has confirmed that they want this basket again.
 * @property {Record<string, unknown>} [metadata]
 */

/**
 * @typedef {object} Order
 * @property {string} order_no
 * @property {string} customer_id
 * @property {"placed" | "confirmed" | "cancelled"} status
 * @property {number} version
 * @property {"customer" | "guest" | "backend"} placed_by
 * @property {string} currency
 * @property {number} total
 * @property {{sku: string, name: string, quantity: number, unit_price: number}[]} items
 * @property {{name: string, amount: number}[]} adjustments
 * @property {Record<string, unknown> | null} [metadata]
 * @property {string} [duplicate_of]
 * @property {string} created_at
 */

/** @typedef {{sku: string, name: string, price: number, currency: string, in_stock: boolean}} Product */

/**
 * @template T
 * @typedef {{data: T[], next_cursor: string | null}} Page
 */

/**
 * @typedef {object} Problem
 * @property {string} code Stable, such as "out_of_stock". "http_413" and the like come from a proxy.
 * @property {string} [detail]
 * @property {Order} [order] With possible_duplicate and key_reused: the earlier order.
 * @property {string[]} [skus] With out_of_stock and unknown_product.
 * @property {number} [total] With price_changed.
 * @property {{pointer: string, detail: string}[]} [errors] With invalid_request.
 */

/**
 * How a request ended.
 * - placed: it made this order.
 * - earlier: it was not sent, because a different request, still in doubt, turned out to have made this order.
 * - refused: the service said no.
 * - abandoned: it was given up. It has no order and never will.
 * - suspended: its customer is no longer signed in. It stays saved for their next `resume`.
 *
 * @typedef {{status: "placed", order: Order}
 *   | {status: "earlier", order: Order}
 *   | {status: "refused", problem: Problem}
 *   | {status: "abandoned"}
 *   | {status: "suspended"}} Outcome
 */

/**
 * @typedef {object} State
 * @property {"idle" | "sending" | "voiding"} phase
 * @property {string | null} key The number that the order in hand, or else the next one, will have.
 * @property {"offline" | "no_answer" | "busy" | "unauthorized" | null} trouble Why the last attempt settled nothing.
 * @property {boolean} saved False when storage failed, so that a reload would forget the order in hand.
 */

/**
 * @typedef {object} Options
 * @property {string | URL} url Where the service is.
 * @property {(hint: {refused: boolean}) => string | null | Promise<string | null>} [jwt] Gives the customer's
 *   JWT, or null for a guest. It is asked before every call; `refused` is true after a 401.
 * @property {number} [giveUpAfterMs] An order unsettled for this long is voided, not sent again. Default: an hour.
 * @property {number} [timeoutMs] For one attempt. Default: 20 seconds.
 * @property {(url: URL, init: RequestInit) => Promise<Response>} [fetch] Used in place of the browser's.
 */

/**
 * What is saved before anything is sent.
 * @typedef {object} Pending
 * @property {string[]} keys Tried in turn. A token is followed by a UUID, in case it has expired. Choosing that
 *   successor now keeps two tabs that resume one order from renewing it under two keys.
 * @property {string} body
 * @property {string} customer
 * @property {string} tab
 * @property {number} savedAt
 * @property {boolean} abandoned
 */

/** @typedef {{status: number, body: any, retryAfterMs: number}} Answer */
/** @typedef {{customer: string, jwt: string | null}} Caller */

const GUEST = "";
const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 15_000;
const MAX_RETRY_AFTER_MS = 300_000;
const BUSY_STATUSES = [408, 409, 429];
const DEAD_TOKEN_CODES = ["token_expired", "token_unknown"];
const MAY_HAVE_ORDER_CODES = ["key_reused", "key_taken", "not_found"];

/** Thrown when the service refuses a read or a cancel. */
export class RefusalError extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.detail ?? problem.code);
    this.name = "RefusalError";
    this.problem = problem;
  }
}

/** Places one customer's orders. It fires "change" whenever `state` may have changed. */
export class Checkout extends EventTarget {
  #api;
  #store;
  #giveUpAfterMs;
  /** @type {Map<string, Delivery>} */
  #deliveries = new Map();
  /** @type {{key: string, customer: string, expiresAt: number} | null} */
  #token = null;
  /** @type {Promise<void> | null} */
  #tokenFetch = null;
  /** @type {{body: string, outcome: Promise<Outcome>} | null} */
  #wanted = null;

  /** @param {Options} options */
  constructor(options) {
    super();
    this.#api = new Api(options);
    this.#store = new PendingStore(this.#api.url);
    this.#giveUpAfterMs = options.giveUpAfterMs ?? 3_600_000;
  }

  /** @returns {State} */
  get state() {
    const delivery = [...this.#deliveries.values()].at(-1);
    return delivery?.state ?? { phase: "idle", key: this.#token?.key ?? null, trouble: null, saved: true };
  }

  /**
   * Call this on load and after a sign-in. It settles the orders that were left in doubt, then fetches a token.
   * @returns {Promise<Outcome[]>} One for each such order: usually none.
   */
  async resume() {
    const { customer } = await this.#api.caller();
    const deliveries = this.#unsettled(customer);
    for (const delivery of deliveries) delivery.hurry();
    if (deliveries.length === 0) void this.#holdToken(customer);
    return Promise.all(deliveries.map((delivery) => delivery.outcome));
  }

  /**
   * Places an order, trying until its outcome is known. Until then, calling it again with the same request
   * joins the first call, and a different request settles the first before it is sent.
   * @param {OrderRequest} request
   * @returns {Promise<Outcome>} Rejects only if `jwt` throws before anything is saved or sent.
   */
  place(request) {
    const body = JSON.stringify(request);
    for (const delivery of this.#deliveries.values()) delivery.hurry();
    if (this.#wanted?.body === body) return this.#wanted.outcome;

    const isWanted = () => this.#wanted?.outcome === outcome;
    /** @type {Promise<Outcome>} */
    const outcome = this.#place(body, isWanted).finally(() => {
      if (isWanted()) this.#wanted = null;
    });
    this.#wanted = { body, outcome };
    return outcome;
  }

  /**
   * Gives up the orders in hand by voiding their keys. The `place` or `resume` that is waiting for one
   * then ends as abandoned, or as placed if it had got through.
   */
  abandon() {
    this.#wanted = null;
    for (const delivery of this.#deliveries.values()) delivery.abandon();
  }

  /**
   * @param {{q?: string, limit?: number, cursor?: string}} [query]
   * @returns {Promise<Page<Product>>}
   */
  products(query = {}) {
    return this.#api.once("GET", `products?${queryString(query)}`);
  }

  /**
   * @param {string} sku
   * @returns {Promise<Product>}
   */
  product(sku) {
    return this.#api.once("GET", `products/${encodeURIComponent(sku)}`);
  }

  /**
   * @param {{limit?: number, cursor?: string}} [query]
   * @returns {Promise<Page<Order>>}
   */
  orders(query = {}) {
    return this.#api.once("GET", `orders?${queryString(query)}`);
  }

  /**
   * @param {string} orderNo
   * @returns {Promise<Order>}
   */
  order(orderNo) {
    return this.#api.once("GET", `orders/${encodeURIComponent(orderNo)}`);
  }

  /**
   * Safe to repeat.
   * @param {string} orderNo
   * @returns {Promise<Order>}
   */
  cancel(orderNo) {
    return this.#api.once("POST", `orders/${encodeURIComponent(orderNo)}/cancel`);
  }

  /**
   * @param {string} body
   * @param {() => boolean} isWanted False once a later call has replaced this one.
   * @returns {Promise<Outcome>}
   */
  async #place(body, isWanted) {
    // An order that is in doubt at the press counts, even if it settles while we wait for the JWT.
    const atPress = [...this.#deliveries.values()];
    const { customer } = await this.#api.caller();
    if (!isWanted()) return { status: "abandoned" };
    const unsettled = [...new Set([...atPress, ...this.#unsettled(customer)])].filter(({ pending }) =>
      belongsTo(pending, customer),
    );
    const same = unsettled.find(({ pending }) => pending.body === body && !pending.abandoned);
    if (same) return same.outcome;

    // Another tab's order is not ours to void, so it is seen through instead.
    for (const delivery of unsettled) if (delivery.pending.tab === this.#store.tab) delivery.abandon();
    for (const delivery of unsettled) {
      const outcome = await delivery.outcome;
      if (outcome.status === "suspended") return outcome;
      if (outcome.status === "refused" && MAY_HAVE_ORDER_CODES.includes(outcome.problem.code)) return outcome;
      if (outcome.status === "placed") {
        return { status: delivery.pending.body === body ? "placed" : "earlier", order: outcome.order };
      }
    }

    await this.#holdToken(customer);
    if (!isWanted()) return { status: "abandoned" };
    const keys = this.#token?.customer === customer ? [this.#token.key, newUuid()] : [newUuid()];
    this.#token = null;
    return this.#deliver({ keys, body, customer, tab: this.#store.tab, savedAt: Date.now(), abandoned: false }).outcome;
  }

  /**
   * Takes up the customer's saved orders, and returns all that are in hand.
   * @param {string} customer
   */
  #unsettled(customer) {
    for (const pending of this.#store.all()) {
      if (belongsTo(pending, customer) && !this.#deliveries.has(pending.keys[0])) this.#deliver(pending);
    }
    return [...this.#deliveries.values()].filter(({ pending }) => belongsTo(pending, customer));
  }

  /** @param {Pending} pending */
  #deliver(pending) {
    const delivery = new Delivery(pending, {
      api: this.#api,
      store: this.#store,
      giveUpAt: pending.savedAt + this.#giveUpAfterMs,
      changed: () => this.#changed(),
    });
    this.#deliveries.set(pending.keys[0], delivery);
    void delivery.outcome.then(({ status }) => {
      this.#deliveries.delete(pending.keys[0]);
      this.#changed();
      if (status !== "suspended") void this.#holdToken(pending.customer);
    });
    this.#changed();
    return delivery;
  }

  /**
   * Makes one try to hold a live token. Without one, an order goes under a UUID.
   * @param {string} customer
   */
  async #holdToken(customer) {
    if (this.#token?.customer === customer && this.#token.expiresAt > Date.now()) return;
    this.#tokenFetch ??= this.#api.token().then((token) => {
      this.#token = token;
      this.#tokenFetch = null;
      this.#changed();
    });
    await this.#tokenFetch;
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}

/** Takes one pending order to its outcome. */
class Delivery {
  #context;
  #key;
  #saved;
  /** @type {State["trouble"]} */
  #trouble = null;
  #ended = false;
  #sending = new AbortController();
  #nudges = new EventTarget();

  /**
   * @param {Pending} pending
   * @param {{api: Api, store: PendingStore, giveUpAt: number, changed: () => void}} context
   */
  constructor(pending, context) {
    this.pending = pending;
    this.#context = context;
    this.#key = pending.keys[0];
    this.#saved = context.store.save(pending);
    this.outcome = this.#settle();
  }

  /** @returns {State} */
  get state() {
    const phase = this.pending.abandoned ? "voiding" : "sending";
    return { phase, key: this.#key, trouble: this.#trouble, saved: this.#saved };
  }

  /** Cuts the back-off short, though never a Retry-After. */
  hurry() {
    this.#nudges.dispatchEvent(new Event("hurry"));
  }

  /** Stops sending. This is saved, so that a reload goes on to void and does not send again. */
  abandon() {
    if (this.pending.abandoned || this.#ended) return;
    this.#update({ abandoned: true });
    this.#sending.abort();
    this.hurry();
  }

  /** @param {Partial<Pending>} change */
  #update(change) {
    this.#saved = this.#context.store.save(Object.assign(this.pending, change));
    this.#context.changed();
  }

  /** @returns {Promise<Outcome>} */
  async #settle() {
    const sent = await this.#send();
    const outcome = sent.status === "refused" || sent.status === "abandoned" ? await this.#void(sent) : sent;
    this.#ended = true;
    if (outcome.status !== "suspended") this.#context.store.remove(this.pending);
    return outcome;
  }

  /** @returns {Promise<Outcome>} */
  async #send() {
    for (const key of this.pending.keys) {
      this.#key = key;
      const answer = await this.#untilAnswered(
        (caller) => this.#context.api.call(caller, "POST", "orders", { key, body: this.pending.body, signal: this.#sending.signal }),
        ({ status, body }) => status >= 400 || typeof body?.order_no === "string",
        () => this.pending.abandoned || Date.now() >= this.#context.giveUpAt,
      );
      if (typeof answer === "string") return { status: answer };
      if (answer.status < 400) return { status: "placed", order: answer.body };
      const problem = problemOf(answer);
      if (problem.code === "key_voided") break;
      if (!DEAD_TOKEN_CODES.includes(problem.code)) return { status: "refused", problem };
    }
    return { status: "abandoned" };
  }

  /**
   * Makes an outcome without an order final. A refusal needs this too: it leaves the key live, and a
   * copy that is late on the network or in another tab could still succeed.
   * @param {Outcome} outcome
   * @returns {Promise<Outcome>}
   */
  async #void(outcome) {
    if (outcome.status === "refused" && outcome.problem.code === "key_reused") return outcome;
    this.abandon();
    for (const key of this.pending.keys) {
      const answer = await this.#untilAnswered(
        (caller) => this.#context.api.call(caller, "POST", `order-tokens/${encodeURIComponent(key)}/void`),
        ({ body }) => typeof (body?.state ?? body?.code) === "string",
      );
      if (typeof answer === "string") return { status: answer };
      if (answer.body.state === "used") return { status: "placed", order: answer.body.order };
      // The key is not ours to void, so we cannot promise that it has no order.
      if (answer.status >= 400 && outcome.status === "abandoned") outcome = { status: "refused", problem: answer.body };
    }
    return outcome;
  }

  /**
   * @param {(caller: Caller) => Promise<Answer>} attempt
   * @param {(answer: Answer) => boolean} isAnswer Tells the service's answer from, say, a Wi-Fi sign-in page.
   * @param {() => boolean} [givenUp]
   * @returns {Promise<Answer | "abandoned" | "suspended">}
   */
  async #untilAnswered(attempt, isAnswer, givenUp = () => false) {
    for (let failures = 0; !givenUp(); failures++) {
      /** @type {Answer | null} */
      let answer = null;
      const caller = await this.#context.api.caller().catch(() => null);
      if (caller) {
        if (!belongsTo(this.pending, caller.customer)) return "suspended";
        // A guest's order goes to the first customer who signs in, and to no later one.
        if (caller.customer !== this.pending.customer) this.#update({ customer: caller.customer });
        answer = await attempt(caller).catch(() => null);
      }
      if (answer && !troubleWith(answer) && isAnswer(answer)) {
        this.#trouble = null;
        return answer;
      }
      if (givenUp()) break;
      this.#trouble = (answer && troubleWith(answer)) ?? (navigator.onLine ? "no_answer" : "offline");
      this.#context.changed();
      // Fetching a token is what gives a guest their cookie.
      if (this.#trouble === "unauthorized" && !caller?.jwt) await this.#context.api.token();
      await this.#backOff(failures, answer?.retryAfterMs ?? 0);
    }
    return "abandoned";
  }

  /**
   * @param {number} failures
   * @param {number} retryAfterMs
   */
  async #backOff(failures, retryAfterMs) {
    const ceilingMs = Math.min(FIRST_BACKOFF_MS * 2 ** failures, MAX_BACKOFF_MS);
    const listeners = new AbortController();
    const backOff = new Promise((resolve) => {
      // The jitter keeps the buyers of one outage from all coming back at once.
      setTimeout(resolve, retryAfterMs + (ceilingMs * (1 + Math.random())) / 2);
      addEventListener("online", resolve, { signal: listeners.signal });
      this.#nudges.addEventListener("hurry", resolve, { signal: listeners.signal });
    });
    await Promise.all([backOff, new Promise((resolve) => setTimeout(resolve, retryAfterMs))]);
    listeners.abort();
  }
}

/** Single HTTP calls to the service. */
class Api {
  #jwt;
  #fetch;
  #timeoutMs;
  #refused = false;

  /** @param {Options} options */
  constructor({ url, jwt = () => null, timeoutMs = 20_000, fetch = (...call) => globalThis.fetch(...call) }) {
    if (!url) throw new TypeError("Checkout needs the url of the OrderOnce service");
    this.url = new URL(String(url).replace(/\/*$/, "/"), location.href);
    this.#jwt = jwt;
    this.#fetch = fetch;
    this.#timeoutMs = timeoutMs;
  }

  /** @returns {Promise<Caller>} */
  async caller() {
    const jwt = await this.#jwt({ refused: this.#refused });
    return { jwt, customer: jwt ? customerOf(jwt) : GUEST };
  }

  /** Fetches a token, or gives null. */
  async token() {
    try {
      const caller = await this.caller();
      const { body } = await this.call(caller, "GET", "order-tokens");
      if (typeof body?.token !== "string") return null;
      return { key: String(body.token), customer: caller.customer, expiresAt: Date.parse(body.expires_at) };
    } catch {
      return null;
    }
  }

  /**
   * Returns the body of a success, and throws otherwise.
   * @param {string} method
   * @param {string} path
   */
  async once(method, path) {
    const answer = await this.call(await this.caller(), method, path);
    if (answer.status >= 400 || answer.body === null) throw new RefusalError(problemOf(answer));
    return answer.body;
  }

  /**
   * @param {Caller} caller
   * @param {string} method
   * @param {string} path
   * @param {{key: string, body: string, signal: AbortSignal}} [order]
   * @returns {Promise<Answer>}
   */
  async call({ jwt }, method, path, order) {
    const timeout = AbortSignal.timeout(this.#timeoutMs);
    const response = await this.#fetch(new URL(path, this.url), {
      method,
      headers: {
        ...(jwt && { Authorization: `Bearer ${jwt}` }),
        ...(order && { "Content-Type": "application/json", "Idempotency-Key": order.key }),
      },
      body: order?.body,
      // The guest cookie goes along with a JWT too, so that a guest who signs in keeps their keys.
      credentials: "include",
      signal: order ? either(timeout, order.signal) : timeout,
    });
    this.#refused = response.status === 401;
    return {
      status: response.status,
      body: parseJson(await response.text()),
      retryAfterMs: parseRetryAfter(response.headers.get("Retry-After") ?? ""),
    };
  }
}

/**
 * Keeps pending orders in localStorage, an item each, so that tabs never overwrite one another's.
 * Storage can be blocked or full; orders then live in memory alone.
 */
class PendingStore {
  #prefix;

  /** @param {URL} url */
  constructor(url) {
    this.#prefix = `orderonce:pending:${url}:`;
    const fresh = newUuid();
    /** Names this tab, across reloads. */
    this.tab = orElse(fresh, () => String((sessionStorage["orderonce:tab"] ??= fresh)));
  }

  /** @returns {Pending[]} */
  all() {
    return orElse([], () => Object.entries(localStorage))
      .filter(([name]) => name.startsWith(this.#prefix))
      .map(([, text]) => parseJson(text))
      .filter((saved) => typeof saved?.keys?.[0] === "string" && typeof saved.body === "string")
      .sort((a, b) => a.savedAt - b.savedAt);
  }

  /** @param {Pending} pending */
  save(pending) {
    return orElse(false, () => {
      localStorage.setItem(this.#prefix + pending.keys[0], JSON.stringify(pending));
      return true;
    });
  }

  /** @param {Pending} pending */
  remove(pending) {
    orElse(undefined, () => localStorage.removeItem(this.#prefix + pending.keys[0]));
  }
}

/**
 * Reads the customer's ID from a JWT without checking it: that is the service's job.
 * @param {string} jwt
 * @returns {string}
 */
export function customerOf(jwt) {
  return orElse("unknown", () => {
    const payload = atob(jwt.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    return String(JSON.parse(new TextDecoder().decode(Uint8Array.from(payload, (c) => c.charCodeAt(0)))).sub);
  });
}

/**
 * @param {Pending} pending
 * @param {string} customer
 */
function belongsTo(pending, customer) {
  return pending.customer === customer || pending.customer === GUEST;
}

/**
 * @param {Answer} answer
 * @returns {State["trouble"]} Null unless the status means "send it again".
 */
function troubleWith({ status }) {
  if (status === 401) return "unauthorized";
  return status >= 500 || BUSY_STATUSES.includes(status) ? "busy" : null;
}

/**
 * @param {Answer} answer
 * @returns {Problem}
 */
function problemOf({ status, body }) {
  return typeof body?.code === "string" ? body : { code: `http_${status}` };
}

/** @param {string} header Seconds, or a date. */
function parseRetryAfter(header) {
  const waitMs = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return waitMs > 0 ? Math.min(waitMs, MAX_RETRY_AFTER_MS) : 0;
}

/** @param {string} text */
function parseJson(text) {
  return orElse(null, () => JSON.parse(text));
}

/** @param {Record<string, string | number | undefined>} query */
function queryString(query) {
  return new URLSearchParams(Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : [])));
}

/**
 * AbortSignal.any, which Safari lacks before 17.4.
 * @param {AbortSignal[]} signals
 */
function either(...signals) {
  const both = new AbortController();
  for (const signal of signals) {
    if (signal.aborted) both.abort();
    signal.addEventListener("abort", () => both.abort(), { signal: both.signal });
  }
  return both.signal;
}

/** A version 4 UUID. crypto.randomUUID is missing on pages served over plain HTTP. */
function newUuid() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  bytes[6] = 0x40 | (bytes[6] & 0x0f);
  bytes[8] = 0x80 | (bytes[8] & 0x3f);
  const hex = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  return hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/**
 * @template T
 * @param {T} fallback
 * @param {() => T} attempt
 * @returns {T}
 */
function orElse(fallback, attempt) {
  try {
    return attempt();
  } catch {
    return fallback;
  }
}
