// Stores that keep a unit's first variant. One that cannot keep it throws, and the unit is then not enrolled.

const LONGEST_COOKIE = 3_900; // browsers take 4,096 bytes

// As the Python SDK names them, so that both can read one store.
const storedName = (run) => `twyman:${run}`;

/** Over a map that all units share. `Client.link` carries its variants across sign-in. */
export class CacheStore {
  #cache;

  constructor(cache) {
    this.#cache = cache;
  }

  get(unit, run) {
    return this.#cache.get(`${storedName(run)}:${unit}`);
  }

  set(unit, run, variant) {
    this.#cache.set(`${storedName(run)}:${unit}`, variant);
  }
}

export class LocalStore {
  get(unit, run) {
    return localStorage.getItem(storedName(run));
  }

  set(unit, run, variant) {
    localStorage.setItem(storedName(run), variant);
  }
}

/** One cookie, which holds a JSON object. The oldest runs make way when it is full. */
export class CookieStore {
  #options;

  constructor(options) {
    this.#options = { name: "twyman", days: 365, ...options };
  }

  get(unit, run) {
    return this.#read()[storedName(run)];
  }

  set(unit, run, variant) {
    const { name, domain, days } = this.#options;
    const kept = Object.entries({ ...this.#read(), [storedName(run)]: variant });
    const cookie = () => `${name}=${encodeURIComponent(JSON.stringify(Object.fromEntries(kept)))}`;
    while (kept.length && cookie().length > LONGEST_COOKIE) kept.shift();
    const reach = [domain && `domain=${domain}`, location.protocol === "https:" && "secure"].filter(Boolean);
    document.cookie = [cookie(), "path=/", `max-age=${Math.round(days * 86_400)}`, "samesite=lax", ...reach].join("; ");
    if (this.get(unit, run) !== variant) throw new Error("the browser refused the cookie");
  }

  #read() {
    const start = `${this.#options.name}=`;
    const cookie = document.cookie.split("; ").find((each) => each.startsWith(start));
    try {
      return Object(JSON.parse(decodeURIComponent(cookie.slice(start.length))));
    } catch {
      return {};
    }
  }
}
