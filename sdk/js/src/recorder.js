// Turns what the application says into events, and sees them off when the page or the process ends.

import { asNumber } from "./conditions.js";
import { typed } from "./entry.js";
import { eventMaker, sealed } from "./events.js";
import { ExposureFilter } from "./exposures.js";
import { digestOf, isSound, unitText } from "./hashing.js";
import { Memory } from "./memory.js";
import { beforeExit, isNode } from "./node.js";
import { Outbox } from "./outbox.js";
import { Page, isPage } from "./page.js";

const LONGEST_EVENT_NAME = 1_000;

function requireUnit(unit) {
  const text = unitText(unit);
  if (text === null) throw new Error("an id must be text of 1 to 1,000 characters, or a safe integer");
  return text;
}

export class Recorder {
  page = null;
  #memory = null;
  #newEvent;
  #filter;
  #complain;
  #closeTimeout;
  #unhook;

  constructor(options, deliver, onReturn, complain) {
    const { key, storage, clock, flushInterval, closeTimeout, queueSize, filterSize } = options;
    this.#newEvent = eventMaker(clock);
    this.#filter = new ExposureFilter(filterSize);
    this.#complain = complain;
    this.#closeTimeout = closeTimeout;
    this.outbox = new Outbox({
      deliver,
      complain,
      newEvent: this.#newEvent,
      room: queueSize,
      interval: flushInterval,
      onQueued: () => this.page?.onQueued(),
      onSettled: (items, isLost) => {
        if (isLost) for (const { mark } of items) this.#filter.forget(mark);
        this.page?.onSettled(items, isLost);
      },
    });
    if (isPage()) {
      this.#memory = new Memory(storage, key);
      this.page = new Page(this.outbox, this.#memory, onReturn);
      for (const item of this.#memory.takeSaved()) this.#put(item);
    } else if (isNode()) {
      this.#unhook = beforeExit(async () => {
        if (!this.outbox.isIdle && !(await this.outbox.flush(closeTimeout))) this.outbox.abandon();
      });
    }
  }

  /** In a design of groups, a unit is exposed anew on each `occasion`: in each group, washout and block. */
  expose = (experiment, { key, variant, version, warmUp }, unit, attributes, occasion) => {
    const mark = digestOf(experiment.run, variant, warmUp, occasion ? [unit, occasion.named, occasion.part] : unit);
    if (this.#filter.has(mark)) return;
    if (this.#memory?.hasDelivered(mark)) return this.#filter.add(mark);
    const fields = { experiment: key, variant, version, attributes: experiment.segments(attributes) };
    if (occasion) {
      fields.attributes = { ...fields.attributes, ...occasion.named };
      fields.time = occasion.time / 1000; // that of the decision, so that it lies within the block
    }
    this.#record("exposure", unit, () => (warmUp ? { ...fields, warm_up: true } : fields), mark);
  };

  /** `unitAttributes` name the properties by which experiments match events to their units. */
  track(event, unit, value, properties, unitAttributes) {
    this.#record("track", unit, (id) => {
      if (typeof event !== "string" || !event || !isSound(event, LONGEST_EVENT_NAME)) {
        throw new Error("its name must be text of 1 to 1,000 characters");
      }
      if (value !== null && asNumber(value) === null) throw new Error("its value is not a finite number");
      if (properties !== null) typed(properties, "mapping");
      // An experiment by account sees only that account's events. Others in their stream would look like gaps.
      const ids = unitAttributes.map((name) => unitText(properties?.[name]));
      const number = this.#memory?.next([id, ...ids.filter(Boolean)]);
      return {
        event,
        value: asNumber(value) ?? undefined,
        properties: properties ? { ...properties } : undefined,
        ...number,
      };
    });
  }

  link(anonymous, account) {
    this.#record("link", account, () => ({ alias: requireUnit(anonymous) }));
  }

  #record(type, unit, fieldsOf, mark) {
    try {
      const id = requireUnit(unit);
      this.#put(sealed(this.#newEvent(type, id, fieldsOf(id)), mark));
    } catch (error) {
      this.outbox.drop(unitText(unit));
      this.#complain(`an event of the type '${type}' was dropped`, error);
    }
  }

  #put(item) {
    if (this.outbox.put(item) && item.mark) this.#filter.add(item.mark);
  }

  async close() {
    await this.outbox.flush(this.#closeTimeout);
    this.#unhook?.();
    this.page?.close();
    this.outbox.close();
  }
}
