// The two requests that the SDK makes.

import { asList } from "./events.js";
import { backgroundFetch, isNode } from "./node.js";

const UPLOAD_TIMEOUT = 30_000;
const LONGEST_PAUSE = 300; // seconds

/** These events will never be taken. */
export class Refused extends Error {}

/** Try again, and not before `pause` milliseconds. */
export class Busy extends Error {
  constructor(message, pause) {
    super(message);
    this.pause = pause;
  }
}

export class Connection {
  #url;
  #key;
  #clock; // that of the events, whose times the collector corrects by its error

  constructor(url, key, clock) {
    let place;
    try {
      place = new URL(url, globalThis.location?.href);
    } catch {}
    if (typeof url !== "string" || !url || !/^https?:$/.test(place?.protocol) || place.username) {
      throw new Error("`url` must look like https://twyman.example.org");
    }
    if (typeof key !== "string" || !/^[!-~]+$/.test(key.trim())) {
      throw new Error("`key` is missing or malformed: make one with `twyman keys create`");
    }
    this.#url = place.origin + place.pathname.replace(/\/$/, "");
    this.#key = key.trim();
    this.#clock = clock;
  }

  /** The configuration with its tag, or null if it is unchanged. */
  async configuration(etag, timeout) {
    const headers = { Authorization: `Bearer ${this.#key}`, ...(etag && { "If-None-Match": etag }) };
    const reply = await this.#request("config", timeout, { headers });
    const text = await reply.text();
    if (reply.status === 304 && etag) return null;
    if (reply.status !== 200) throw new Error(failure(reply.status));
    return { config: JSON.parse(text), etag: reply.headers.get("etag") };
  }

  /** With the key in a body of plain text, a browser sends at once and asks no permission first. */
  async upload(items, keepalive) {
    const body = `{"key":${JSON.stringify(this.#key)},"sent_at":${this.#clock() / 1000},"events":${asList(items)}}`;
    const reply = await this.#request("events", UPLOAD_TIMEOUT, { method: "POST", body, keepalive });
    await reply.text();
    if (reply.status === 400 || reply.status === 413) throw new Refused(failure(reply.status));
    if (reply.status < 200 || reply.status >= 300) {
      const seconds = Number(reply.headers.get("retry-after")) || 0;
      throw new Busy(failure(reply.status), 1000 * Math.min(seconds, LONGEST_PAUSE));
    }
  }

  #request(route, timeout, options) {
    // A redirect would carry the key elsewhere.
    const usual = { redirect: "manual", credentials: "omit", signal: AbortSignal.timeout(timeout) };
    return (isNode() ? backgroundFetch : fetch)(`${this.#url}/v1/${route}`, { ...usual, ...options });
  }
}

function failure(status) {
  if (status === 401 || status === 403) return `HTTP ${status}: check the key and its scope`;
  // A browser shows a redirect as status 0.
  const isRedirect = status === 0 || (status >= 300 && status < 400);
  return isRedirect ? "redirects are not followed, so give the final address as `url`" : `HTTP ${status}`;
}
