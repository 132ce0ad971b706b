export type Json = string | number | boolean | null | Json[] | { [name: string]: Json };

/** Text or a whole number. `42` and `"42"` are one unit. */
export type Unit = string | number | bigint;

export type Reason =
  | "assigned"
  | "sticky"
  | "override"
  | "shipped"
  | "draft"
  | "stopped"
  | "aborted"
  | "not_targeted"
  | "no_unit"
  | "no_group"
  | "unlisted"
  | "holdout"
  | "layer"
  | "traffic"
  | "requests"
  | "no_sticky_store"
  | "server_only"
  | "rule"
  | "disabled"
  | "unknown_key"
  | "no_config"
  | "bad_config"
  | "error";

export interface Assignment<Params = Record<string, Json>> {
  key: string;
  /** Null when not even the control is known. */
  variant: string | null;
  reason: Reason;
  /** Only then is there an exposure. */
  enrolled: boolean;
  version: number;
  warmUp: boolean;
  /** A flag's value, or an experiment's variant. */
  value: Json;
  /** A copy. Empty while there is no configuration. */
  params: Partial<Params>;
  /** In a switchback: when the block ends, in milliseconds since 1970. Keep the answer no longer. */
  until?: number;
}

/** Keeps a unit's first variant. `run` names one run of one experiment. Both methods are synchronous. */
export interface StickyStore {
  get(unit: string, run: string): string | null | undefined;
  set(unit: string, run: string, variant: string): void;
}

/** An event as the collector takes it. */
export interface SentEvent {
  type: "exposure" | "track" | "link" | "dropped";
  id: string;
  time: number;
  unit: string | null;
  [field: string]: Json;
}

/** What the SDK uses of a `Storage`. */
export interface KeyValueStorage {
  readonly length: number;
  key(index: number): string | null;
  getItem(name: string): string | null;
  setItem(name: string, value: string): void;
  removeItem(name: string): void;
}

/** Times are in milliseconds. */
export interface Options {
  url?: string;
  /** In a browser, a key of the scope `browser`. */
  key?: string;
  /** Serves until the server's arrives. In a browser the default is the content of `script#twyman-config`. */
  config?: object;
  /** Receives the events in place of the server. If it throws or rejects, it gets them again. */
  sink?: (events: SentEvent[]) => unknown;
  sticky?: StickyStore;
  /** For testers: an experiment's variant or a flag's value, by key. Nobody is enrolled. */
  overrides?: Record<string, Json | undefined>;
  /** Where a browser keeps its counters and undelivered events. Default: `localStorage`. Null keeps nothing. */
  storage?: KeyValueStorage | null;
  /** Called when a different configuration has come from the server, and when a block that was asked about ends. */
  onChange?: () => unknown;
  /** Told of each kind of problem at most once a minute. Default: `console.warn`. */
  onProblem?: (message: string) => unknown;
  /** The time in milliseconds since 1970, for switchbacks and events. Default: `Date.now`. */
  clock?: () => number;
  pollInterval?: number;
  flushInterval?: number;
  closeTimeout?: number;
  queueSize?: number;
  filterSize?: number;
}

export interface AssignOptions {
  /** The answer when there is no configuration, or no such key. */
  default?: Json;
  sticky?: StickyStore;
  /** With false, no exposure is logged. */
  expose?: boolean;
}

export interface Status {
  /** Milliseconds since the configuration was last known to be current. Null before the first. */
  configAge: number | null;
  queued: number;
  sent: number;
  dropped: number;
  lastProblem: string | null;
}

/** Make one for the page or the process. No method throws, and no promise is rejected. */
export class Client {
  constructor(options: Options);
  /** The unit's variant of an experiment or a flag. Call it where the variants begin to differ. */
  assign<Params = Record<string, Json>>(
    key: string,
    unit: Unit | null | undefined,
    attributes?: object | null,
    options?: AssignOptions,
  ): Assignment<Params>;
  /** Records something that the unit did. */
  track(event: string, unit: Unit, value?: number | null, properties?: object | null): void;
  /** At sign-in: the two ids are one unit. With a sticky store, the account keeps the visitor's variants. */
  link(anonymous: Unit, account: Unit, options?: { sticky?: StickyStore }): void;
  /** Whether a configuration arrived in time. */
  waitUntilReady(timeout?: number): Promise<boolean>;
  /** Whether everything that was queued was delivered in time. What was not is still tried. */
  flush(timeout?: number): Promise<boolean>;
  status(): Status;
  /** Delivers what it can within `closeTimeout`, and stops. */
  close(): Promise<void>;
}

/** Over a map that all units share. `Client.link` carries its variants across sign-in. */
export class CacheStore implements StickyStore {
  constructor(cache: { get(name: string): string | null | undefined; set(name: string, variant: string): unknown });
  get(unit: string, run: string): string | null | undefined;
  set(unit: string, run: string, variant: string): void;
}

/** This browser's variants, in `localStorage`. They outlast a change of id. */
export class LocalStore implements StickyStore {
  get(unit: string, run: string): string | null;
  set(unit: string, run: string, variant: string): void;
}

/** This browser's variants, in one cookie that subdomains and the application's server can share. */
export class CookieStore implements StickyStore {
  constructor(options?: { name?: string; domain?: string; days?: number });
  get(unit: string, run: string): string | undefined;
  set(unit: string, run: string, variant: string): void;
}
