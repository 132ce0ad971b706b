// A configuration, ready to answer. It does no input or output.

import { USER } from "./conditions.js";
import { Unreadable, typed } from "./entry.js";
import { Experiment } from "./experiment.js";
import { Flag } from "./flag.js";
import { GroupExperiment } from "./groups.js";

const FORMAT = 1;

export class Rules {
  entries = new Map();
  problems = [];

  /** Throws if this is no configuration at all. One bad entry spoils only itself. */
  constructor(config) {
    if (config?.format !== FORMAT) {
      throw new Error(`this is not a configuration of format ${FORMAT}, as \`twyman config\` prints`);
    }
    this.text = JSON.stringify(config);
    const { flags = {}, experiments = {}, private_attributes = [] } = JSON.parse(this.text);
    const hidden = new Set(typed(private_attributes, "list"));
    this.#add(flags, (key, entry) => new Flag(key, entry));
    this.#add(experiments, (key, entry) => {
      const Kind = entry.hash === GroupExperiment.hashVersion ? GroupExperiment : Experiment;
      return new Kind(key, entry, hidden);
    });

    const entries = [...this.entries.values()];
    for (const entry of entries) entry.holdouts = entry.holdoutKeys.map((key) => this.#holdout(key));
    this.running = entries.filter((entry) => entry.state === "running");
    this.unitAttributes = [...new Set(this.running.map((each) => each.unitAttribute))]
      .filter((name) => name !== USER)
      .sort();
    const layered = this.running.filter((each) => each.layer);
    for (const each of layered) {
      each.neighbours = layered.filter((other) => other !== each && other.layer.salt === each.layer.salt);
    }
  }

  #add(section, read) {
    for (const [key, entry] of Object.entries(typed(section, "mapping"))) {
      try {
        this.entries.set(key, read(key, entry));
      } catch (error) {
        this.entries.set(key, new Unreadable(key, entry));
        this.problems.push(`${key}: ${error.message}`);
      }
    }
  }

  #holdout(key) {
    const entry = this.entries.get(key);
    return entry instanceof Experiment && !entry.holdoutKeys.length ? entry : new Unreadable(key, null);
  }
}
