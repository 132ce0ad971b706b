// The SDK throws nothing, so its problems go to `onProblem`.

const QUIET_MS = 60_000;

/** Calls the application's function, and keeps what it throws or rejects with from going further. */
export async function shielded(callback, onFailure = (error) => {}) {
  try {
    await callback();
  } catch (error) {
    onFailure(error);
  }
}

/** Tells of each kind of problem at most once a minute, and keeps the latest. */
export class Complaints {
  latest = null;
  #told = new Map();
  #tell;

  constructor(tell) {
    this.#tell = tell ?? ((message) => console.warn(`Twyman: ${message}`));
  }

  add = (kind, cause) => {
    try {
      this.latest = `${kind} (${String(cause?.message ?? cause)})`;
    } catch {
      this.latest = kind; // the application's objects may fail even to print
    }
    if (performance.now() - (this.#told.get(kind) ?? -Infinity) < QUIET_MS) return;
    this.#told.set(kind, performance.now());
    shielded(() => this.#tell(this.latest));
  };
}
