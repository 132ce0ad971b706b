// What is particular to Node. It imports nothing, so that bundlers for browsers have nothing to resolve.

export const isNode = () => Boolean(globalThis.process?.getBuiltinModule);

/** As much of `fetch` as the SDK uses. Node's own would keep the process alive while a server is slow to answer. */
export function backgroundFetch(url, { method, headers, body, signal }) {
  const http = globalThis.process.getBuiltinModule(url.startsWith("https:") ? "node:https" : "node:http");
  return new Promise((resolve, reject) => {
    const request = http.request(url, { method, headers, signal }, (reply) => {
      let text = "";
      const replyHeaders = { get: (name) => reply.headers[name] ?? null };
      reply.setEncoding("utf8").on("error", reject);
      reply.on("data", (part) => (text += part));
      reply.on("end", () => resolve({ status: reply.statusCode, headers: replyHeaders, text: async () => text }));
    });
    request
      .on("socket", (socket) => socket.unref())
      .on("error", reject)
      .end(body);
  });
}

const atExit = new Set(); // one listener serves them all, since Node warns of more than ten
const runAtExit = () => atExit.forEach((callback) => callback());

/** Calls back whenever the process has nothing left to do. Gives the function that undoes this. */
export function beforeExit(callback) {
  if (!atExit.size) globalThis.process.on("beforeExit", runAtExit);
  atExit.add(callback);
  return () => {
    atExit.delete(callback);
    if (!atExit.size) globalThis.process.off("beforeExit", runAtExit);
  };
}
