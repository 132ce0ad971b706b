// What an application calls. No method throws: a problem is reported, and the answer is the default.

import { Complaints, shielded } from "./complaints.js";
import { Connection, Refused } from "./connection.js";
import { standIn } from "./entry.js";
import { asList } from "./events.js";
import { unitText } from "./hashing.js";
import { isPage, renderedConfig } from "./page.js";
import { Poller } from "./poller.js";
import { Recorder } from "./recorder.js";
import { later } from "./timers.js";

const DEFAULTS = {
  pollInterval: 5_000,
  flushInterval: 1_000,
  closeTimeout: 3_000,
  queueSize: 100_000,
  filterSize: 300_000,
};
const SHORTEST_INTERVAL = 10;

export class Client {
  #complaints;
  #complain;
  #poller;
  #recorder;
  #sticky;
  #overrides;
  #clock;
  #changed;
  #wakings = new Map(); // a timer for the end of each block that was asked about

  constructor(options) {
    const { url, key, config, sink, sticky, overrides, storage, clock, onChange, onProblem } = options ?? {};
    this.#complaints = new Complaints(onProblem);
    const complain = (this.#complain = this.#complaints.add);
    const limits = limitsOf(options, complain);
    this.#sticky = sticky;
    this.#overrides = overrides ?? {};
    this.#clock = clock ?? (() => Date.now());
    this.#changed = onChange ? () => shielded(onChange, (error) => complain("`onChange` failed", error)) : null;
    let connection = null;
    try {
      if (url !== undefined || !sink) connection = new Connection(url, key, this.#clock);
    } catch (error) {
      if (url !== undefined || !config) complain("the client cannot reach a server", error);
    }
    this.#recorder = new Recorder(
      { key, storage, clock: this.#clock, ...limits },
      deliveryOf(sink, connection),
      () => this.#poller.poll(),
      complain,
    );
    this.#poller = new Poller({
      connection,
      complain,
      interval: limits.pollInterval,
      isWanted: () => !this.#recorder.page?.isAway,
      onChange: () => this.#changed?.(),
    });
    try {
      const first = config ?? (isPage() ? renderedConfig() : null);
      if (first !== null) this.#poller.adopt(first);
    } catch (error) {
      complain("the given configuration cannot be used", error);
    }
    this.#poller.poll();
  }

  assign(key, unit, attributes, options) {
    const { rules } = this.#poller;
    const entry = rules?.entries.get(key);
    let usual = null;
    try {
      usual = options?.default ?? null;
      const forced = Object.hasOwn(this.#overrides, key) ? (this.#overrides[key] ?? null) : null;
      if (forced !== null) return entry ? entry.forced(forced) : standIn(key, forced, "override");
      if (!rules) return standIn(key, usual, "no_config");
      if (!entry) {
        this.#complain("there is no such experiment or flag, so it gives its default", key);
        return standIn(key, usual, "unknown_key");
      }
      const expose = options?.expose === false ? null : this.#recorder.expose;
      const answer = entry.evaluate({
        user: unit,
        attributes: attributes ?? {},
        sticky: options?.sticky ?? this.#sticky,
        expose,
        clock: this.#clock,
      });
      if (answer.until && this.#changed) this.#wakeAt(answer.until);
      return answer;
    } catch (error) {
      this.#complain("an assignment failed, so it gives its default", error);
      return entry ? entry.fallback("error") : standIn(key, usual, "error");
    }
  }

  /** A page that stays open must draw itself again when the block ends. If that is early, its next call asks again. */
  #wakeAt(until) {
    if (this.#wakings.has(until)) return;
    const wake = () => this.#wakings.delete(until) && this.#changed();
    this.#wakings.set(until, later(wake, until - this.#clock()));
  }

  track(event, unit, value, properties) {
    this.#recorder.track(event, unit, value ?? null, properties ?? null, this.#poller.rules?.unitAttributes ?? []);
  }

  link(anonymous, account, options) {
    this.#recorder.link(anonymous, account);
    try {
      const sticky = options?.sticky ?? this.#sticky;
      const ids = [anonymous, account].map(unitText);
      if (sticky && !ids.includes(null))
        for (const each of this.#poller.rules?.running ?? []) each.carry(...ids, sticky);
    } catch (error) {
      this.#complain("variants could not be carried across a sign-in", error);
    }
  }

  waitUntilReady(timeout = 5_000) {
    return this.#poller.ready(timeout);
  }

  flush(timeout = 10_000) {
    return this.#recorder.outbox.flush(timeout);
  }

  status() {
    const { queued, sent, dropped } = this.#recorder.outbox;
    return { configAge: this.#poller.age, queued, sent, dropped, lastProblem: this.#complaints.latest };
  }

  close() {
    this.#poller.stop();
    this.#changed = null;
    this.#wakings.forEach((timer) => clearTimeout(timer));
    return this.#recorder.close();
  }
}

function limitsOf(options, complain) {
  const limits = { ...DEFAULTS };
  for (const name of Object.keys(limits)) {
    const given = options?.[name] ?? limits[name];
    if (typeof given === "number" && given >= (name.endsWith("Interval") ? SHORTEST_INTERVAL : 0)) limits[name] = given;
    else complain(`\`${name}\` is ignored`, `give a number such as ${limits[name]}; times are in milliseconds`);
  }
  return limits;
}

function deliveryOf(sink, connection) {
  if (sink) return (items) => sink(JSON.parse(asList(items)));
  if (connection) return (items, keepalive) => connection.upload(items, keepalive);
  return () => Promise.reject(new Refused("there is no server and no `sink`"));
}
