package handlers

// Statuses lets the tests hold the OpenAPI document against the table of refusals.
var Statuses = statuses
