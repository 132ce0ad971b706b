// A page may end at any moment once it is hidden. So its events are sent in requests that outlive it, and saved for the
// next page in case those fail.

import { fitting } from "./events.js";
import { isReport } from "./outbox.js";

// A browser lets 64 KiB outlive a page, in all. The rest is for reports of drops, and the page's other scripts.
const MOST_LEAVING_BYTES = 52_000;
const MOST_REPORT_BYTES = 6_000;
const MOST_SAVED_BYTES = 500_000;

export const isPage = () => typeof document === "object";

/** The configuration that the application's server put in the page, if any. */
export function renderedConfig() {
  return JSON.parse(document.querySelector("script#twyman-config")?.textContent ?? "null");
}

export class Page {
  #outbox;
  #memory;
  #saved = [];
  #isLeft = false;
  #isGone = false; // left, and not kept for the back button
  #isDue = false;
  #leavingBytes = 0;
  #listening = new AbortController();

  constructor(outbox, memory, onReturn) {
    this.#outbox = outbox;
    this.#memory = memory;
    const { signal } = this.#listening;
    const onChange = (event) => {
      if (event.type !== "visibilitychange") {
        this.#isLeft = event.type === "pagehide";
        this.#isGone = this.#isLeft && !event.persisted;
      }
      if (this.isAway) this.#secure();
      else onReturn();
    };
    document.addEventListener("visibilitychange", onChange, { signal });
    for (const type of ["pagehide", "pageshow"]) window.addEventListener(type, onChange, { signal });
  }

  get isAway() {
    return this.#isLeft || document.hidden;
  }

  /** The application's own handlers of leaving may run after ours, and no timer fires after them. */
  onQueued() {
    if (!this.isAway || this.#isDue) return;
    this.#isDue = true;
    queueMicrotask(() => {
      this.#secure();
      this.#isDue = false;
    });
  }

  onSettled(items, isLost) {
    const marks = items.map((item) => item.mark).filter(Boolean);
    if (marks.length && !isLost) this.#memory.noteDelivered(marks);
    if (this.#saved.length) this.#save(this.#saved.filter((item) => this.#outbox.items.has(item)));
  }

  #save(items) {
    if (this.#memory.save(items)) this.#saved = items;
  }

  #secure() {
    const outbox = this.#outbox;
    outbox.report();
    // A lost exposure takes its unit out of the experiment, so tracked events go last.
    const items = [...outbox.items].sort((one, other) => Number(one.type === "track") - Number(other.type === "track"));
    let room = MOST_SAVED_BYTES;
    this.#save(items.filter((item) => (room -= item.bytes) >= 0));
    if (outbox.isPaused && this.#saved.length) return;
    this.#sendOff(items, MOST_LEAVING_BYTES);
    if (!this.#isGone) return;
    const saved = new Set(this.#saved);
    outbox.lose(items.filter((item) => !item.isLeaving && !saved.has(item) && !isReport(item)));
    outbox.report();
    this.#sendOff([...outbox.items].filter(isReport), MOST_LEAVING_BYTES + MOST_REPORT_BYTES);
  }

  async #sendOff(items, allowance) {
    const envelope = 200; // the key and the time
    const batch = fitting(items, allowance - this.#leavingBytes - envelope);
    if (!batch.length) return;
    const bytes = batch.reduce((sum, item) => sum + item.bytes, envelope);
    this.#leavingBytes += bytes;
    for (const item of batch) item.isLeaving = true;
    await this.#outbox.send(batch, true);
    for (const item of batch) item.isLeaving = false;
    this.#leavingBytes -= bytes;
  }

  close() {
    this.#listening.abort();
  }
}
