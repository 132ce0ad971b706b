// The bounded queue of sealed events, and their delivery. An event stays here, with its id, until it is acknowledged.

import { Busy, Refused } from "./connection.js";
import { MOST_BATCH_EVENTS, fitting, sealed } from "./events.js";
import { Waiters, later } from "./timers.js";

const MOST_BODY_BYTES = 900_000; // the collector takes 1 MiB
const MOST_QUEUED_BYTES = 64 * 2 ** 20;
const REPORTED_UNITS = 400; // at a time; further drops are reported without their unit
const FIRST_RETRY = 200;
const LONGEST_RETRY = 30_000;

export const isReport = (item) => item.type === "dropped";

export class Outbox {
  items = new Set();
  sent = 0;
  dropped = 0;
  #unreported = new Map();
  #reports = 0; // among the items
  #bytes = 0;
  #lost = 0; // of those that were queued
  #backoff = FIRST_RETRY;
  #pausedUntil = 0;
  #isSending = false;
  #isClosed = false;
  #waiters = new Waiters();
  #timer = null;
  #options;

  /** Takes `{deliver, newEvent, room, interval, onQueued, onSettled, complain}`. */
  constructor(options) {
    this.#options = options;
  }

  get queued() {
    return this.items.size - this.#reports;
  }

  get isIdle() {
    return !this.items.size && !this.#unreported.size;
  }

  /** Whether the server has asked for a pause, which is not over. */
  get isPaused() {
    return performance.now() < this.#pausedUntil;
  }

  /** Whether there was room. */
  put(item) {
    const { room, complain } = this.#options;
    if (this.#isClosed || (!isReport(item) && (this.queued >= room || this.#bytes + item.bytes > MOST_QUEUED_BYTES))) {
      this.drop(item.unit);
      complain("an event was dropped", this.#isClosed ? "the client is closed" : "the queue is full");
      return false;
    }
    this.#add(item);
    this.#noticeWork();
    const isBatchFull = this.queued === Math.min(MOST_BATCH_EVENTS, Math.ceil(room / 2));
    if (isBatchFull && this.#backoff === FIRST_RETRY) this.#sendAfter(0);
    return true;
  }

  drop(unit) {
    this.dropped++;
    if (this.#isClosed) return;
    const whose = this.#unreported.has(unit) || this.#unreported.size < REPORTED_UNITS ? unit : null;
    this.#unreported.set(whose, (this.#unreported.get(whose) ?? 0) + 1);
    this.#noticeWork();
  }

  /** Queues the reports of drops. While many earlier ones wait, the counts go on adding up instead. */
  report() {
    if (this.#reports >= REPORTED_UNITS) return;
    for (const [unit, count] of this.#unreported) this.#add(sealed(this.#options.newEvent("dropped", unit, { count })));
    this.#unreported.clear();
  }

  #add(item) {
    this.items.add(item);
    this.#bytes += item.bytes;
    if (isReport(item)) this.#reports++;
  }

  #noticeWork() {
    if (this.#timer === null) this.#sendAfter(this.#options.interval);
    this.#options.onQueued();
  }

  #sendAfter(delay) {
    clearTimeout(this.#timer);
    this.#timer = later(() => this.#sendNext(), Math.max(delay, this.#pausedUntil - performance.now()));
  }

  async #sendNext() {
    if (this.#isSending) return; // the request under way will set the next timer
    this.#isSending = true;
    this.report();
    const batch = fitting(this.items, MOST_BODY_BYTES);
    const isBacklog = batch.length > 0 && batch.length < this.items.size;
    const isDone = !batch.length || (await this.send(batch, false));
    const backoff = this.#backoff;
    this.#backoff = isDone ? FIRST_RETRY : Math.min(2 * backoff, LONGEST_RETRY);
    this.#isSending = false;
    clearTimeout(this.#timer);
    this.#timer = null;
    if (this.isIdle || this.#isClosed) return;
    const isAwaited = this.#waiters.size > 0;
    if (!isDone || !batch.length) this.#sendAfter(FIRST_RETRY + (isAwaited ? 0 : backoff * Math.random()));
    else this.#sendAfter(isAwaited || isBacklog || this.queued >= MOST_BATCH_EVENTS ? 0 : this.#options.interval);
  }

  /** One attempt. False if it is to be made again. */
  async send(batch, keepalive) {
    const { deliver, complain } = this.#options;
    try {
      await deliver(batch, keepalive);
      this.#settle(batch, false);
    } catch (error) {
      if (!(error instanceof Refused)) {
        if (error instanceof Busy) this.#pausedUntil = performance.now() + error.pause;
        if (batch.some((item) => this.items.has(item)))
          complain("events could not be delivered, and will be tried again", error);
        return false;
      }
      this.lose(batch);
      complain("events were refused, and are dropped", error);
    }
    return true;
  }

  lose(batch) {
    this.#settle(batch, true);
  }

  /** An event may be in two requests at once, when a page is left. The first answer settles it. */
  #settle(batch, isLost) {
    const settled = batch.filter((item) => this.items.delete(item));
    for (const item of settled) {
      this.#bytes -= item.bytes;
      if (isReport(item)) {
        this.#reports--; // a report that is lost is not made again
      } else if (isLost) {
        this.#lost++;
        this.drop(item.unit);
      } else {
        this.sent++;
      }
    }
    this.#options.onSettled(settled, isLost);
    this.#waiters.wake();
  }

  /** Waits until what is here now has left, reports of drops included. False if some of it did not arrive. */
  async flush(timeout) {
    this.report();
    const awaited = [...this.items];
    const lost = this.#lost;
    if (awaited.length) this.#sendAfter(0);
    const hasLeft = await this.#waiters.until(() => !awaited.some((item) => this.items.has(item)), timeout);
    return hasLeft && this.#lost === lost;
  }

  /** Gives up what is still here. */
  abandon() {
    const lost = this.queued;
    this.lose([...this.items]);
    this.#unreported.clear();
    if (lost) this.#options.complain("the client ended with events undelivered", `${lost} dropped`);
  }

  close() {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.abandon();
  }
}
