// What a browser keeps from one page to the next, and shares between tabs. Without storage, each page is on its own.

import { sealed } from "./events.js";
import { digestOf, randomName } from "./hashing.js";

const DAY = 86_400_000;
const MOST_STREAMS = 30;
const MOST_MARKS = 200;
const OLDEST_SAVED = 7 * DAY; // well within the time for which the collector knows a retry

export class Memory {
  #storage = null;
  #prefix;
  #shelf = `outbox:${randomName()}`; // this page's own, so that tabs never overwrite each other's events
  #streams = new Map();

  /** Each key has its own names, so that two environments on one origin share nothing. */
  constructor(storage, key) {
    this.#prefix = `twyman/${digestOf(String(key))}/`;
    try {
      this.#storage = storage === undefined ? localStorage : storage;
    } catch {} // even reading it throws where it is blocked
  }

  /**
   * The `stream` and `sequence` of the next event of these ids. A stream goes on across pages, tabs and visits, since a
   * gap shows only between two events that arrived. Two tabs may draw one number at once, which looks like no loss.
   */
  next(ids) {
    const name = digestOf(ids);
    const stored = this.#pairs("streams");
    const [stream, last] = [stored.get(name), this.#streams.get(name)]
      .filter((each) => typeof each?.[0] === "string" && Number.isSafeInteger(each[1]))
      .sort((one, other) => other[1] - one[1])[0] ?? [randomName(), 0];
    for (const streams of [stored, this.#streams]) keepLatest(streams, name, [stream, last + 1], MOST_STREAMS);
    this.#write("streams", [...stored]);
    return { stream, sequence: last + 1 };
  }

  /** Whether the collector acknowledged this exposure within the last day. */
  hasDelivered(mark) {
    return Math.abs(Date.now() - this.#pairs("exposed").get(mark)) < DAY;
  }

  noteDelivered(marks) {
    const known = this.#pairs("exposed");
    for (const mark of marks) keepLatest(known, mark, Date.now(), MOST_MARKS);
    this.#write("exposed", [...known]);
  }

  /** Whether the events were kept, in place of those that this page saved before. */
  save(items) {
    return this.#write(
      this.#shelf,
      items.map(({ text, mark }) => [text, mark]),
    );
  }

  /** Takes over what other pages saved. If they send it too, the ids make it count once. */
  takeSaved() {
    const items = [];
    try {
      const names = Array.from({ length: this.#storage?.length ?? 0 }, (_, index) => this.#storage.key(index));
      for (const name of names.filter((each) => each?.startsWith(`${this.#prefix}outbox:`))) {
        const saved = this.#pairs(name.slice(this.#prefix.length));
        this.#storage.removeItem(name);
        for (const [text, mark] of saved) {
          const event = JSON.parse(text);
          if (Date.now() - 1000 * event.time < OLDEST_SAVED) items.push(sealed(event, mark));
        }
      }
    } catch {} // other scripts can write here too
    return items;
  }

  #pairs(name) {
    try {
      return new Map(JSON.parse(this.#storage.getItem(this.#prefix + name)));
    } catch {
      return new Map();
    }
  }

  #write(name, pairs) {
    try {
      if (pairs.length) this.#storage.setItem(this.#prefix + name, JSON.stringify(pairs));
      else this.#storage.removeItem(this.#prefix + name);
      return true;
    } catch {
      return false;
    }
  }
}

function keepLatest(map, name, value, most) {
  map.delete(name);
  map.set(name, value);
  if (map.size > most) map.delete(map.keys().next().value);
}
