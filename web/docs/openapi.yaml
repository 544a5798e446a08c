# The HTTP tests hold every answer against this document, and fail if it lacks a route, a
# status, a refusal's code or a member. In descriptions, the page renders `code` and paragraphs.
openapi: 3.1.0
info:
  title: OrderOnce API
  version: "1"
  summary: One purchase becomes one order.
  license: { name: MIT, identifier: MIT }
  description: |
    Send each purchase to `POST /orders` with an `Idempotency-Key`: a token from `GET /order-tokens`, or a UUID of your own. The key is the order number, and it makes at most one order, for ever. A retry gets the first answer.

    Save the key and the request before you send them. No answer, 401, 409, 429 and any 5xx mean that the outcome is not known: keep the key, back off and send the same request again. To give up or to change the request, first void the key. After a 201 or a final refusal, take a new key.

    Money is in whole minor units, so 19.99 is `1999`. Times are RFC 3339, in UTC. A body is read as JSON whatever its `Content-Type`, up to 1 MiB, and an unknown or repeated member is refused. Answers may gain members in later releases. Every answer has an `X-Request-Id`, which the service's log repeats.
servers:
  - url: /
tags:
  - name: Orders
    description: A buyer's own orders. Another customer's order is `not_found`, as if it did not exist.
  - name: Keys
    description: A key is a token that the service issued, or a UUID that the client made.
  - name: Catalogue
    description: What is on sale. SKUs compare exactly, and may hold inner spaces and slashes.
  - name: Back office
    description: For the shop's own systems.
  - name: Service
    description: Health, metrics and pages.
security: [{ customer: [] }, { guest: [] }, { backend: [] }]

paths:
  /orders:
    post:
      operationId: placeOrder
      tags: [Orders]
      summary: Place an order
      description: |
        201 means that the order, its stock and its event have committed. The same customer, key and request get the first answer again, byte for byte, whatever has happened to stock, prices or the token since. Once the stored answer is gone, by age or erasure, a replay carries the order as it now stands.

        The request is the same if its lines (in any order), currency, adjustments and metadata are. A copy that arrives while the first is running waits for it. A refusal does not spend a live key: fix the request and send it with the same key.
      parameters:
        - name: Idempotency-Key
          in: header
          required: true
          description: An issued token, or a UUID in any letter case, other than the nil and max UUIDs. It may be in double quotes.
          schema: { type: string }
        - $ref: "#/components/parameters/Customer"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/OrderRequest" }
            example:
              items: [{ sku: MUG, quantity: 2 }]
              expected_total: 3600
              metadata: { gift_wrap: true }
      responses:
        "201":
          description: The key's one order.
          headers:
            Location: { required: true, description: The order's path., schema: { type: string } }
            Idempotent-Replayed: { $ref: "#/components/headers/Replayed" }
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Order" }
              example:
                order_no: V1StGXR8Z5jdHi6BmyT4q
                customer_id: "17850"
                status: placed
                version: 1
                placed_by: customer
                currency: USD
                total: 3600
                items: [{ sku: MUG, name: Stoneware mug, quantity: 2, unit_price: 1800 }]
                adjustments: []
                metadata: { gift_wrap: true }
                created_at: "2027-01-02T08:26:00.123456Z"
        "400": { $ref: "#/components/responses/BadKeyOrRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "409": { $ref: "#/components/responses/InProgress" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "422": { $ref: "#/components/responses/OrderRefused" }
        "429": { $ref: "#/components/responses/RateLimited" }
        "500": { $ref: "#/components/responses/Internal" }
        "503": { $ref: "#/components/responses/Unavailable" }
    get:
      operationId: listOwnOrders
      tags: [Orders]
      summary: List the customer's orders
      description: Newest first.
      parameters:
        - $ref: "#/components/parameters/Customer"
        - $ref: "#/components/parameters/Status"
        - $ref: "#/components/parameters/CreatedFrom"
        - $ref: "#/components/parameters/CreatedBefore"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200": { $ref: "#/components/responses/Orders" }
        <<: &buyerRefusals
          "400": { $ref: "#/components/responses/BadRequest" }
          "401": { $ref: "#/components/responses/Unauthorized" }
          "429": { $ref: "#/components/responses/RateLimited" }
          "500": { $ref: "#/components/responses/Internal" }
          "503": { $ref: "#/components/responses/Unavailable" }
  /orders/{order_no}:
    get:
      operationId: getOwnOrder
      tags: [Orders]
      summary: Get an order
      description: A 404 does not prove that the order will not appear, since a request may be in flight. Voiding the key does.
      parameters:
        - $ref: "#/components/parameters/OrderNo"
        - $ref: "#/components/parameters/Customer"
      responses:
        "200": { $ref: "#/components/responses/Order" }
        "404": { $ref: "#/components/responses/NotFound" }
        <<: *buyerRefusals
  /orders/{order_no}/cancel:
    post:
      operationId: cancelOwnOrder
      tags: [Orders]
      summary: Cancel an order
      description: Moves a `placed` order to `cancelled` and returns its stock, once. It needs no key and is safe to repeat.
      parameters:
        - $ref: "#/components/parameters/OrderNo"
        - $ref: "#/components/parameters/Customer"
      responses:
        "200": { $ref: "#/components/responses/Order" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        "409": { $ref: "#/components/responses/InProgress" }
        "422": { $ref: "#/components/responses/InvalidTransition" }
        <<: *buyerRefusals

  /order-tokens:
    get:
      operationId: issueToken
      tags: [Keys]
      summary: Get a new token
      description: The token is bound to the customer, and stored before it is returned. With `--guests`, a visitor who has no credentials is given a guest cookie.
      security: [{ customer: [] }, { guest: [] }, { backend: [] }, {}]
      parameters:
        - $ref: "#/components/parameters/Customer"
      responses:
        "200":
          description: The new token.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Key" }
              example: { token: V1StGXR8Z5jdHi6BmyT4q, state: issued, expires_at: "2027-01-03T08:26:00.123456Z" }
        "409": { $ref: "#/components/responses/InProgress" }
        <<: *buyerRefusals
  /order-tokens/{key}:
    get:
      operationId: getKey
      tags: [Keys]
      summary: Look up a key
      description: This is a glance and no guarantee, since a request with the key may be in flight.
      parameters:
        - $ref: "#/components/parameters/Key"
        - $ref: "#/components/parameters/Customer"
      responses:
        "200":
          description: The key, with its order if it has one.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Key" }
        "404": { $ref: "#/components/responses/NotFound" }
        <<: *buyerRefusals
  /order-tokens/{key}/void:
    post:
      operationId: voidKey
      tags: [Keys]
      summary: Settle a key
      description: Returns the key's order, or guarantees that it will never have one, whatever is in flight. It also takes a UUID that the service has never seen. Repeat it until it is answered.
      parameters:
        - $ref: "#/components/parameters/Key"
        - $ref: "#/components/parameters/Customer"
      responses:
        "200":
          description: What became of the key, for ever.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Settlement" }
              example: { state: voided }
        "400": { $ref: "#/components/responses/BadKeyOrRequest" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
        "404": { $ref: "#/components/responses/NotFound" }
        "409": { $ref: "#/components/responses/InProgress" }
        "429": { $ref: "#/components/responses/RateLimited" }
        "500": { $ref: "#/components/responses/Internal" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /products:
    get:
      operationId: listProducts
      tags: [Catalogue]
      summary: List products
      description: In the order of their SKUs.
      parameters:
        - { name: q, in: query, description: Text that the name or the SKU must hold., schema: { type: string, maxLength: 255 } }
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of products.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ProductPage" }
        "400": { $ref: "#/components/responses/Invalid" }
        <<: &readerRefusals
          "401": { $ref: "#/components/responses/Unauthorized" }
          "429": { $ref: "#/components/responses/RateLimited" }
          "500": { $ref: "#/components/responses/Internal" }
          "503": { $ref: "#/components/responses/Unavailable" }
  /products/{sku}:
    get:
      operationId: getProduct
      tags: [Catalogue]
      summary: Get a product
      parameters:
        - $ref: "#/components/parameters/SKU"
      responses:
        "200":
          description: The product.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Product" }
              example: { sku: MUG, name: Stoneware mug, price: 1800, currency: USD, in_stock: true }
        "404": { $ref: "#/components/responses/NotFound" }
        <<: *readerRefusals

  /admin/api/products/{sku}:
    get:
      operationId: getStockedProduct
      tags: [Back office]
      summary: Get a product with its stock
      security: &apiKeyOnly [{ backend: [] }]
      parameters:
        - $ref: "#/components/parameters/SKU"
      responses:
        "200": { $ref: "#/components/responses/StockedProduct" }
        "404": { $ref: "#/components/responses/NotFound" }
        <<: &officeRefusals
          "401": { $ref: "#/components/responses/Unauthorized" }
          "403": { $ref: "#/components/responses/Forbidden" }
          "500": { $ref: "#/components/responses/Internal" }
          "503": { $ref: "#/components/responses/Unavailable" }
    put:
      operationId: putProduct
      tags: [Back office]
      summary: Create or replace a product
      security: *apiKeyOnly
      parameters:
        - $ref: "#/components/parameters/SKU"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/ProductChange" }
            example: { name: Stoneware mug, price: 1800, stock: 500 }
      responses:
        "200": { $ref: "#/components/responses/StockedProduct" }
        "201":
          description: The product is new.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/StockedProduct" }
        "400": { $ref: "#/components/responses/Invalid" }
        "409": { $ref: "#/components/responses/InProgress" }
        "413": { $ref: "#/components/responses/TooLarge" }
        <<: *officeRefusals
  /admin/api/products/{sku}/stock:
    post:
      operationId: adjustStock
      tags: [Back office]
      summary: Add or take stock
      description: Applies once for each key, and replays for ever. The product's stock must be tracked.
      security: *apiKeyOnly
      parameters:
        - $ref: "#/components/parameters/SKU"
        - name: Idempotency-Key
          in: header
          required: true
          description: Printable characters that name this adjustment, such as a delivery note's number.
          schema: { type: string, minLength: 1, maxLength: 255 }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/StockChange" }
            example: { delta: 24 }
      responses:
        "200":
          description: The product as the adjustment left it.
          headers:
            Idempotent-Replayed: { $ref: "#/components/headers/Replayed" }
          content:
            application/json:
              schema: { $ref: "#/components/schemas/StockedProduct" }
        "400": { $ref: "#/components/responses/BadStockChange" }
        "404": { $ref: "#/components/responses/NotFound" }
        "409": { $ref: "#/components/responses/InProgress" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "422": { $ref: "#/components/responses/StockRefused" }
        <<: *officeRefusals
  /admin/api/tokens:
    get:
      operationId: listKeys
      tags: [Back office]
      summary: List keys
      description: Newest first. An unused token stays in the list for 7 days after it expires.
      security: *apiKeyOnly
      parameters:
        - { name: state, in: query, description: Only keys in this state., schema: { $ref: "#/components/schemas/KeyState" } }
        - { name: source, in: query, description: "Issued tokens, or clients' UUIDs.", schema: { type: string, enum: [issued, client], default: issued } }
        - $ref: "#/components/parameters/CustomerFilter"
        - $ref: "#/components/parameters/CreatedFrom"
        - $ref: "#/components/parameters/CreatedBefore"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of keys.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/KeyPage" }
        "400": { $ref: "#/components/responses/Invalid" }
        <<: *officeRefusals
  /admin/api/orders:
    get:
      operationId: listOrders
      tags: [Back office]
      summary: List every customer's orders
      description: Newest first.
      security: *apiKeyOnly
      parameters:
        - $ref: "#/components/parameters/Status"
        - $ref: "#/components/parameters/CustomerFilter"
        - $ref: "#/components/parameters/CreatedFrom"
        - $ref: "#/components/parameters/CreatedBefore"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200": { $ref: "#/components/responses/Orders" }
        "400": { $ref: "#/components/responses/Invalid" }
        <<: *officeRefusals
  /admin/api/orders/{order_no}:
    get:
      operationId: getOrder
      tags: [Back office]
      summary: Get any order
      security: *apiKeyOnly
      parameters:
        - $ref: "#/components/parameters/OrderNo"
      responses:
        "200": { $ref: "#/components/responses/Order" }
        "404": { $ref: "#/components/responses/NotFound" }
        <<: *officeRefusals
  /admin/api/orders/{order_no}/confirm:
    post:
      operationId: confirmOrder
      tags: [Back office]
      summary: Confirm an order
      description: Moves a `placed` order to `confirmed`, after which its customer cannot cancel it. It is safe to repeat.
      security: *apiKeyOnly
      parameters:
        - $ref: "#/components/parameters/OrderNo"
      responses:
        "200": { $ref: "#/components/responses/Order" }
        "404": { $ref: "#/components/responses/NotFound" }
        "409": { $ref: "#/components/responses/InProgress" }
        "422": { $ref: "#/components/responses/InvalidTransition" }
        <<: *officeRefusals
  /admin/api/orders/{order_no}/cancel:
    post:
      operationId: cancelOrder
      tags: [Back office]
      summary: Cancel any order
      description: Moves a `placed` or `confirmed` order to `cancelled` and returns its stock, once. It is safe to repeat.
      security: *apiKeyOnly
      parameters:
        - $ref: "#/components/parameters/OrderNo"
      responses:
        "200": { $ref: "#/components/responses/Order" }
        "404": { $ref: "#/components/responses/NotFound" }
        "409": { $ref: "#/components/responses/InProgress" }
        <<: *officeRefusals
  /admin/api/events:
    get:
      operationId: listEvents
      tags: [Back office]
      summary: Follow the event feed
      description: Oldest first. `next_cursor` is never null here, and following it misses nothing. Events are kept for 30 days, and until they are delivered.
      security: *apiKeyOnly
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: The events after the cursor, which may be none.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/EventPage" }
        "400": { $ref: "#/components/responses/Invalid" }
        "409": { $ref: "#/components/responses/InProgress" }
        "410": { $ref: "#/components/responses/CursorExpired" }
        <<: *officeRefusals
  /admin/api/customers/{id}/erase:
    post:
      operationId: eraseCustomer
      tags: [Back office]
      summary: Erase a customer's metadata
      description: Removes `metadata` from the customer's orders, events and stored answers. Their keys stay spent. It is safe to repeat.
      security: *apiKeyOnly
      parameters:
        - { name: id, in: path, required: true, description: The customer., schema: { type: string, maxLength: 128 } }
      responses:
        "200":
          description: The metadata is gone.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Erasure" }
        "400": { $ref: "#/components/responses/Invalid" }
        "409": { $ref: "#/components/responses/InProgress" }
        <<: *officeRefusals

  /healthz:
    get:
      operationId: checkAlive
      tags: [Service]
      summary: Check that the process is alive
      security: []
      responses:
        "200": { $ref: "#/components/responses/Health" }
  /readyz:
    get:
      operationId: checkReady
      tags: [Service]
      summary: Check that it is ready
      description: It is ready when the database answers too.
      security: []
      responses:
        "200": { $ref: "#/components/responses/Health" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /metrics:
    get:
      operationId: getMetrics
      tags: [Service]
      summary: Scrape the metrics
      description: It also answers while the database is down.
      security: *apiKeyOnly
      responses:
        "200": { description: Prometheus's text format., content: { text/plain: {} } }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/Forbidden" }
  /openapi.json:
    get:
      operationId: getOpenAPI
      tags: [Service]
      summary: Get the OpenAPI document
      security: []
      responses:
        "200": { description: OpenAPI 3.1., content: { application/json: {} } }
  /docs:
    get:
      operationId: getDocs
      tags: [Service]
      summary: Read this reference
      security: []
      responses:
        "200": { $ref: "#/components/responses/Page" }
  /:
    get:
      operationId: getOrderPage
      tags: [Service]
      summary: Open the order page
      description: With `--guests`, it sets the guest cookie.
      security: []
      responses:
        "200": { $ref: "#/components/responses/Page" }
  /shop/{file}:
    get:
      operationId: getOrderPageFile
      tags: [Service]
      summary: Get a file of the order page
      security: []
      parameters:
        - { name: file, in: path, required: true, description: The file's name., schema: { type: string } }
      responses:
        "200": { description: "A script, a style sheet or an icon.", content: { text/javascript: {}, text/css: {}, image/svg+xml: {} } }
        "304": { $ref: "#/components/responses/NotModified" }
        "404": { $ref: "#/components/responses/NotFound" }
  /client.js:
    get:
      operationId: getClient
      tags: [Service]
      summary: Get the JavaScript client
      security: []
      responses:
        "200": { description: An ES module., content: { text/javascript: {} } }
        "304": { $ref: "#/components/responses/NotModified" }
  /admin:
    get:
      operationId: getAdminPages
      tags: [Service]
      summary: Open the admin pages
      description: The pages and forms under this path, other than `/admin/api`, are for staff who sign in with the admin password. They are not an API.
      security: []
      responses:
        "200": { $ref: "#/components/responses/Page" }
        "303": { description: "On to the sign-in page, or the first page." }

webhooks:
  event:
    post:
      operationId: receiveEvent
      tags: [Back office]
      summary: Receive an event
      description: The service sends each event to `--webhook-url` at least once, signed per Standard Webhooks.
      security: []
      parameters:
        - { name: webhook-id, in: header, required: true, description: The event's `id`., schema: { type: string } }
        - { name: webhook-timestamp, in: header, required: true, description: "When this attempt was made, in Unix seconds.", schema: { type: string } }
        - { name: webhook-signature, in: header, required: true, description: Made with `--webhook-secret`., schema: { type: string } }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Event" }
      responses:
        2XX: { description: "The event is delivered. After any other answer, it is sent again." }

components:
  securitySchemes:
    customer:
      type: http
      scheme: bearer
      bearerFormat: JWT
      description: "`Authorization: Bearer` with a JWT from the shop's own login. `sub` is the customer, and `exp` is required."
    guest:
      type: apiKey
      in: cookie
      name: orderonce_guest
      description: The cookie that `GET /` or `GET /order-tokens` sets when `--guests` is on. A guest who signs in sends it with the JWT, and keeps their earlier keys.
    backend:
      type: http
      scheme: bearer
      description: "`Authorization: Bearer` with an API key. A back end acts for the customer in `X-Customer-Id`, may set prices, and has the back office."

  parameters:
    Customer: { name: X-Customer-Id, in: header, description: The customer for whom a back end acts. Required with an API key., schema: { type: string, minLength: 1, maxLength: 128 } }
    OrderNo: { name: order_no, in: path, required: true, description: The key that made the order., schema: { type: string } }
    Key: { name: key, in: path, required: true, description: A token or a UUID., schema: { type: string } }
    SKU: { name: sku, in: path, required: true, description: "The product, percent-encoded.", schema: { type: string, minLength: 1, maxLength: 64 } }
    Status: { name: status, in: query, description: Only orders with this status., schema: { $ref: "#/components/schemas/Status" } }
    CustomerFilter: { name: customer_id, in: query, description: Only this customer's., schema: { type: string, maxLength: 128 } }
    CreatedFrom: { name: created_from, in: query, description: Only those created at this time or later., schema: { type: string, format: date-time } }
    CreatedBefore: { name: created_before, in: query, description: Only those created before this time., schema: { type: string, format: date-time } }
    Limit: { name: limit, in: query, description: The size of the page., schema: { type: integer, minimum: 1, maximum: 500, default: 50 } }
    Cursor: { name: cursor, in: query, description: The `next_cursor` of the page before., schema: { type: string } }

  headers:
    Replayed: { description: "`true` if an earlier request did the work.", schema: { type: string, enum: ["true"] } }
    RetryAfter: { required: true, description: Seconds to wait., schema: { type: integer, minimum: 1 } }

  responses:
    Order:
      description: The order as it now stands.
      content: { application/json: { schema: { $ref: "#/components/schemas/Order" } } }
    Orders:
      description: A page of orders.
      content: { application/json: { schema: { $ref: "#/components/schemas/OrderPage" } } }
    StockedProduct:
      description: The product.
      content: { application/json: { schema: { $ref: "#/components/schemas/StockedProduct" } } }
    Health:
      description: All is well.
      content: { application/json: { schema: { $ref: "#/components/schemas/Health" } } }
    Page: { description: A page for a browser., content: { text/html: {} } }
    NotModified: { description: The copy that `If-None-Match` names is current. }

    # x-codes lists the codes that a refusal may carry.
    BadRequest:
      description: The request is malformed.
      x-codes: [invalid_request, customer_missing]
      content: &problem { application/problem+json: { schema: { $ref: "#/components/schemas/Problem" } } }
    BadKeyOrRequest: { description: The key or the request is malformed., x-codes: [invalid_request, key_missing, key_invalid, customer_missing], content: *problem }
    Invalid: { description: The request is malformed., x-codes: [invalid_request], content: *problem }
    BadStockChange: { description: The key or the request is malformed., x-codes: [invalid_request, key_missing, key_invalid], content: *problem }
    Unauthorized: { description: The credentials are missing or bad., x-codes: [unauthorized], content: *problem }
    Forbidden: { description: The caller may not do this., x-codes: [forbidden], content: *problem }
    NotFound: { description: "It does not exist, or is another customer's.", x-codes: [not_found], content: *problem }
    InProgress:
      description: Send the same request again.
      x-codes: [in_progress]
      headers: &retryAfter { Retry-After: { $ref: "#/components/headers/RetryAfter" } }
      content: *problem
    CursorExpired: { description: Events after the cursor are gone., x-codes: [cursor_expired], content: *problem }
    TooLarge: { description: The body is too large., x-codes: [too_large], content: *problem }
    OrderRefused:
      description: This request made no order.
      x-codes: [key_reused, key_taken, token_unknown, token_expired, key_voided, possible_duplicate, unknown_product, out_of_stock, price_changed]
      content: *problem
    StockRefused: { description: This request changed no stock., x-codes: [key_reused, out_of_stock], content: *problem }
    InvalidTransition: { description: The order cannot make this move., x-codes: [invalid_transition], content: *problem }
    RateLimited: { description: "Wait, then send the same request again.", x-codes: [rate_limited], headers: *retryAfter, content: *problem }
    Internal: { description: The outcome is not known., x-codes: [internal], content: *problem }
    Unavailable: { description: The outcome is not known. Send the same request again., x-codes: [unavailable], headers: *retryAfter, content: *problem }

  schemas:
    OrderRequest:
      type: object
      additionalProperties: false
      required: [items]
      properties:
        items: { type: array, minItems: 1, maxItems: 2000, items: { $ref: "#/components/schemas/Line" }, description: "A SKU may repeat, and lines are kept as sent." }
        expected_total: { $ref: "#/components/schemas/Amount", description: The total that the buyer saw. Any other is refused as `price_changed`. }
        allow_duplicate: { type: boolean, default: false, description: Place the order although it repeats a recent one. }
        metadata: { type: object, description: "Anything, up to 16 KiB and 16 levels. It is returned with the same values, big integers included." }
        currency: { $ref: "#/components/schemas/Currency", description: Back ends only. The currency of the prices that they set. }
        adjustments: { type: array, maxItems: 2000, items: { $ref: "#/components/schemas/Adjustment" }, description: Back ends only. The total must stay 0 or more. }
    Line:
      type: object
      additionalProperties: false
      required: [sku, quantity]
      properties:
        sku: { type: string, minLength: 1, maxLength: 64 }
        quantity: { type: integer, minimum: 1, maximum: 1000000 }
        unit_price: { $ref: "#/components/schemas/Amount", description: "Back ends only. A line with a price need not be in the catalogue. If it is, it takes stock." }
        name: { type: string, minLength: 1, maxLength: 255, description: Back ends only. }
    Adjustment:
      type: object
      description: Tax, shipping or a discount.
      additionalProperties: false
      required: [name, amount]
      properties:
        name: { type: string, minLength: 1, maxLength: 255 }
        amount: { type: integer, format: int64, minimum: -9007199254740991, maximum: 9007199254740991, description: Negative for a discount. }
    Order:
      type: object
      required: [order_no, customer_id, status, version, placed_by, currency, total, items, adjustments, metadata, created_at]
      properties:
        order_no: { type: string, description: "The key: a token as it is, or a UUID in lower case with hyphens." }
        customer_id: { type: string, description: A guest's begins with `guest:`. }
        status: { $ref: "#/components/schemas/Status" }
        version: { type: integer, minimum: 1, description: Rises with each change of status. }
        placed_by: { type: string, enum: [customer, guest, backend] }
        currency: { $ref: "#/components/schemas/Currency" }
        total: { $ref: "#/components/schemas/Amount", description: The lines and the adjustments. }
        items: { type: array, minItems: 1, items: { $ref: "#/components/schemas/OrderItem" } }
        adjustments: { type: array, items: { $ref: "#/components/schemas/Adjustment" } }
        metadata: { type: object, description: "Empty if none was sent, or it was erased." }
        duplicate_of: { type: string, description: The earlier order that the buyer chose to repeat. }
        created_at: { type: string, format: date-time }
    OrderItem:
      type: object
      required: [sku, name, quantity, unit_price]
      properties:
        sku: { type: string }
        name: { type: string }
        quantity: { type: integer, minimum: 1 }
        unit_price: { $ref: "#/components/schemas/Amount" }
    OrderPage:
      type: object
      required: [data, next_cursor]
      properties:
        data: { type: array, items: { $ref: "#/components/schemas/Order" } }
        next_cursor: &nextCursor { type: [string, "null"], description: Null on the last page. }
    Key:
      type: object
      required: [token, state]
      properties:
        token: { type: string, description: "21 letters and digits, or a client's UUID." }
        state: { $ref: "#/components/schemas/KeyState" }
        expires_at: { type: string, format: date-time, description: Absent for a client's UUID. }
        order: { $ref: "#/components/schemas/Order", description: Present if the key is used. }
    Settlement:
      type: object
      required: [state]
      properties:
        state: { type: string, enum: [used, voided] }
        order: { $ref: "#/components/schemas/Order", description: Present if the key is used. }
    KeyRecord:
      type: object
      required: [token, customer_id, source, state, created_at, expires_at]
      properties:
        token: { type: string }
        customer_id: { type: string }
        source: { type: string, enum: [issued, client] }
        state: { $ref: "#/components/schemas/KeyState" }
        created_at: { type: string, format: date-time }
        expires_at: { type: [string, "null"], format: date-time, description: Null for a client's UUID. }
    KeyPage:
      type: object
      required: [data, next_cursor]
      properties:
        data: { type: array, items: { $ref: "#/components/schemas/KeyRecord" } }
        next_cursor: *nextCursor
    Product:
      type: object
      required: [sku, name, price, currency, in_stock]
      properties: &product
        sku: { type: string }
        name: { type: string }
        price: { $ref: "#/components/schemas/Amount" }
        currency: { $ref: "#/components/schemas/Currency" }
        in_stock: { type: boolean }
    StockedProduct:
      type: object
      required: [sku, name, price, currency, in_stock, stock]
      properties:
        <<: *product
        stock: { type: [integer, "null"], format: int64, minimum: 0, description: Null if it is not tracked. }
    ProductPage:
      type: object
      required: [data, next_cursor]
      properties:
        data: { type: array, items: { $ref: "#/components/schemas/Product" } }
        next_cursor: *nextCursor
    ProductChange:
      type: object
      additionalProperties: false
      required: [name, price]
      properties:
        name: { type: string, minLength: 1, maxLength: 255 }
        price: { $ref: "#/components/schemas/Amount" }
        currency: { $ref: "#/components/schemas/Currency", description: "Left out, it stays as it is. A new product gets `--currency`." }
        stock: { type: [integer, "null"], format: int64, minimum: 0, description: "Null is untracked. Left out, it stays as it is, and a new product is untracked." }
    StockChange:
      type: object
      additionalProperties: false
      required: [delta]
      properties:
        delta: { type: integer, format: int64, description: Negative to take stock away. }
    Event:
      type: object
      required: [id, type, timestamp, data]
      properties:
        id: { type: string, description: The same in the feed and in every delivery. }
        type: { type: string, enum: [order.placed, order.confirmed, order.cancelled] }
        timestamp: { type: string, format: date-time }
        data: { $ref: "#/components/schemas/Order", description: The order as it was then. }
    EventPage:
      type: object
      required: [data, next_cursor]
      properties:
        data: { type: array, items: { $ref: "#/components/schemas/Event" } }
        next_cursor: { type: string, description: Save it once the page is handled. }
    Erasure:
      type: object
      required: [customer_id, orders_erased]
      properties:
        customer_id: { type: string }
        orders_erased: { type: integer, description: How many orders had metadata. }
    Health:
      type: object
      required: [status]
      properties:
        status: { type: string, enum: [alive, ready] }
    Problem:
      type: object
      description: A refusal, in the form of RFC 9457.
      required: [type, title, status, code, detail]
      properties:
        type: { type: string, enum: ["about:blank"] }
        title: { type: string, description: The name of the HTTP status. }
        status: { type: integer }
        code: { $ref: "#/components/schemas/Code", description: Stable. Act on this. }
        detail: { type: string, description: For a person. Its wording may change. }
        errors: { type: array, maxItems: 20, items: { $ref: "#/components/schemas/Fault" }, description: With `invalid_request`. }
        order: { $ref: "#/components/schemas/Order", description: With `key_reused` and `possible_duplicate`. }
        skus: { type: array, items: { type: string }, description: With `unknown_product` and `out_of_stock`. }
        total: { $ref: "#/components/schemas/Amount", description: With `price_changed`. }
    Fault:
      type: object
      required: [pointer, detail]
      properties:
        pointer: { type: string, description: "A JSON Pointer into the body, or the name of a header or parameter." }
        detail: { type: string }
    Amount: { type: integer, format: int64, minimum: 0, maximum: 9007199254740991, description: "Whole minor units, such as cents." }
    Currency: { type: string, pattern: "^[A-Z]{3}$", description: An ISO 4217 code in capitals. }
    Status: { type: string, enum: [placed, confirmed, cancelled] }
    KeyState: { type: string, enum: [issued, used, expired, voided] }
    Code:
      type: string
      description: Refusals are `application/problem+json`, with a stable `code`. Only 409, 429 and 503 carry `Retry-After`, and they mean "send the same request with the same key again".
      oneOf:
        - { const: invalid_request, x-status: 400, description: "The request is malformed or past a limit. `errors` lists the faults." }
        - { const: key_missing, x-status: 400, description: "`Idempotency-Key` is missing or empty." }
        - { const: key_invalid, x-status: 400, description: "The key is neither a token nor a usable UUID, or two headers differ." }
        - { const: customer_missing, x-status: 400, description: A back end sent no `X-Customer-Id`. }
        - { const: unauthorized, x-status: 401, description: The credentials are missing or bad. Sign in again and keep the key. }
        - { const: forbidden, x-status: 403, description: "This kind of caller may not make the call or set prices, or a guest wrote from an unknown origin." }
        - { const: not_found, x-status: 404, description: "It does not exist, or is another customer's." }
        - { const: method_not_allowed, x-status: 405, description: "The path takes other methods, which `Allow` lists." }
        - { const: in_progress, x-status: 409, description: An earlier request outlasted `--wait`. }
        - { const: cursor_expired, x-status: 410, description: Events after this cursor are past their retention. }
        - { const: too_large, x-status: 413, description: The body is over 1 MiB. }
        - { const: key_reused, x-status: 422, description: "The key already served a different request. For an order, `order` is the one that it made." }
        - { const: key_taken, x-status: 422, description: The key is another customer's. }
        - { const: token_unknown, x-status: 422, description: "Final. The token was never issued, or expired long ago. It has no order and never will." }
        - { const: token_expired, x-status: 422, description: Final. The token expired unused. It has no order and never will. }
        - { const: key_voided, x-status: 422, description: Final. The key was voided. It has no order and never will. }
        - { const: possible_duplicate, x-status: 422, description: "This repeats `order`, which is recent and has another key. Ask the buyer, then resend with `allow_duplicate`." }
        - { const: unknown_product, x-status: 422, description: The catalogue lacks `skus`. }
        - { const: out_of_stock, x-status: 422, description: There are too few of `skus`. }
        - { const: price_changed, x-status: 422, description: "`expected_total` is not the order's `total`." }
        - { const: invalid_transition, x-status: 422, description: The order's status does not allow this move. }
        - { const: rate_limited, x-status: 429, description: "The customer, or a guest's address, is past `--rate-limit`." }
        - { const: internal, x-status: 500, description: The service failed. The outcome is not known. }
        - { const: unavailable, x-status: 503, description: "The service is overloaded, the database is down, or a commit's outcome is not yet known." }
