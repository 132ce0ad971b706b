// The last good configuration, and the timer that keeps it fresh.

import { Rules } from "./rules.js";
import { Waiters, later } from "./timers.js";

const FIRST_POLL_RETRY = 250;
const FIRST_TIMEOUT = 15_000; // a slow network must be able to bring one
const POLL_TIMEOUT = 4_000; // a request that hangs must not hide a stop

export class Poller {
  rules = null;
  #confirmed = null;
  #etag = null;
  #retry = FIRST_POLL_RETRY;
  #isAsking = false;
  #waiters = new Waiters();
  #timer;
  #options;

  /** Takes `{connection, interval, isWanted, onChange, complain}`. */
  constructor(options) {
    this.#options = options;
  }

  /** Since the configuration was last known to be current. */
  get age() {
    return this.#confirmed === null ? null : Math.max(0, Date.now() - this.#confirmed);
  }

  adopt(config) {
    const rules = new Rules(config);
    if (rules.problems.length) {
      this.#options.complain("some entries cannot be read, and give their defaults", rules.problems.join("; "));
    }
    this.rules = rules;
    this.#confirmed = Date.now();
    this.#waiters.wake();
  }

  ready(timeout) {
    return this.#waiters.until(() => this.rules !== null, this.#options.connection ? timeout : 0);
  }

  /** Asks now, and then at intervals for as long as it is wanted. A first configuration is always wanted. */
  async poll() {
    const { connection, interval, isWanted, onChange, complain } = this.#options;
    clearTimeout(this.#timer);
    if (!connection || this.#isAsking || (this.rules && !isWanted())) return;
    const before = this.rules?.text;
    this.#isAsking = true;
    try {
      const changed = await connection.configuration(this.#etag, this.rules ? POLL_TIMEOUT : FIRST_TIMEOUT);
      if (changed) {
        this.adopt(changed.config);
        this.#etag = changed.etag;
      }
      this.#confirmed = Date.now();
    } catch (error) {
      complain("the configuration could not be fetched", error);
    }
    this.#isAsking = false;
    if (!this.#options.connection) return;
    const pause = this.rules ? interval : Math.min(this.#retry, interval);
    this.#retry = 2 * pause;
    this.#timer = later(() => this.poll(), pause * (1 - 0.2 * Math.random())); // clients that started together drift apart
    if (this.rules?.text !== before) onChange();
  }

  stop() {
    this.#options.connection = null;
    clearTimeout(this.#timer);
  }
}
