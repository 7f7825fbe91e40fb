// Calls a user's function, in a fresh runtime. `ask` and `log` reach the engine; `finish` takes the outcome.
(function (fillExports, leadingArguments, ask, log, finish) {
  "use strict";
  const { parse, stringify } = JSON;
  // Python's side takes neither half a surrogate pair nor what follows a NUL.
  const passable = (text) => text.toWellFormed().replaceAll("\0", "\ufffd");
  const fetched = (question) => parse(ask(passable(question))) ?? undefined;
  const define = (target, key, value) =>
    Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });

  // An object whose members are fetched when first touched.
  function lazy(fetchMember, fetchKeys) {
    const asked = new Set();
    const filled = (operation) => (target, key) => {
      if (typeof key === "string" && !asked.has(key) && !Object.hasOwn(target, key)) {
        asked.add(key);
        const value = fetchMember(key);
        if (value !== undefined) define(target, key, value);
      }
      return operation(target, key);
    };
    return new Proxy(
      {},
      {
        get: filled(Reflect.get),
        has: filled(Reflect.has),
        getOwnPropertyDescriptor: filled(Reflect.getOwnPropertyDescriptor),
        ownKeys: (target) => [...new Set([...fetchKeys(), ...Reflect.ownKeys(target)])],
      },
    );
  }

  function step(id) {
    const output = fetched(`step_output ${id}`);
    return output === undefined ? undefined : { output };
  }

  class Failure extends Error {}
  let input, variables;
  const context = {
    state: {
      get input() {
        return (input ??= fetched("inputs"));
      },
      steps: lazy(step, () => fetched("step_ids")),
    },
    get variables() {
      return (variables ??= fetched("variables"));
    },
    secrets: lazy((name) => fetched(`secret ${name}`), () => []),
    utils: {
      fail(message, code = "TASK_FAILED", payload, { retryable, retryAfter } = {}) {
        throw Object.assign(new Failure(shown(message)), { code: String(code), payload, retryable, retryAfter });
      },
    },
  };

  function shown(value) {
    try {
      const isData = typeof value === "object" && !(value instanceof Error);
      return passable(isData ? stringify(value) : String(value));
    } catch {
      return Object.prototype.toString.call(value);
    }
  }

  const writer = (level) => (...values) => void log(level, values.map(shown).join(" "));
  globalThis.console = {
    debug: writer("DEBUG"),
    log: writer("INFO"),
    info: writer("INFO"),
    warn: writer("WARN"),
    error: writer("ERROR"),
  };

  // JSON.stringify would turn these into {} and lose what they hold.
  function refuseOpaque(_key, value) {
    if (value instanceof Map || value instanceof Set || value instanceof Promise) {
      throw new TypeError(`it holds a ${value.constructor.name}`);
    }
    return value;
  }

  function succeed(result) {
    try {
      if (typeof result === "function") throw new TypeError("it is a function");
      finish(true, stringify(result, refuseOpaque) ?? "null");
    } catch (error) {
      finish(false, stringify(["OUTPUT_NOT_JSON", `The result is not JSON data: ${error?.message}`, null, false]));
    }
  }

  function fail(thrown) {
    // With no memory left for an error object, QuickJS throws null.
    if (thrown === null || (thrown instanceof InternalError && thrown.message === "out of memory")) throw thrown;
    const deliberate = thrown instanceof Failure;
    const told = deliberate || (thrown?.message && !(thrown instanceof Error));
    const line = Number(/<input>:(\d+)/.exec(thrown?.stack)?.[1]);
    const failure = (payload) => [
      deliberate ? thrown.code : "FUNCTION_ERROR",
      shown(told ? thrown.message : thrown),
      payload,
      typeof thrown?.retryable === "boolean" ? thrown.retryable : null,
      typeof thrown?.retryAfter === "number" ? thrown.retryAfter : null,
    ];
    try {
      finish(false, stringify(failure(thrown?.payload ?? (line && !deliberate ? { line } : null))));
    } catch {
      finish(false, stringify(failure(shown(thrown.payload))));
    }
  }

  async function run() {
    const exports = {};
    fillExports(exports);
    if (typeof exports.default !== "function") throw "The code is not a function";
    return exports.default(...parse(leadingArguments), context);
  }

  run().then(succeed, fail).catch(() => finish(false, ""));
});
