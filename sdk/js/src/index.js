// The server joins these modules into one file. So they import only by name, and no top-level name is used twice.

export { Client } from "./client.js";
export { CacheStore, CookieStore, LocalStore } from "./sticky.js";
