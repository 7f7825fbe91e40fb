// Turns TypeScript into a script whose value is a function that fills in `exports`. Lines keep their numbers.

const DEFAULT_EXPORT = /(^|[;}])\s*export\s+(default\b|\{[^}]*\bdefault\b)/m;
const NAMESPACE = /(?<!declare\s+)\b(namespace|module)\s+[\w$.]+\s*\{/g;
const REQUIRE = /\brequire\(/g;
const FINAL_SEMICOLON = /;\s*(\/\/.*\s*)*$/;
const SHAPE = "write one function, such as (context) => ({ ok: true }), or a module with a default export";

function transpile(source) {
  const script = DEFAULT_EXPORT.test(source) ? convert(source, "imports") : `exports.default = ${expression(source)}`;
  const count = (text, pattern) => text.match(pattern)?.length ?? 0;
  // Sucrase drops a namespace without a word.
  if (count(script, NAMESPACE) < count(source, NAMESPACE)) {
    throw new SyntaxError("a namespace is not supported; use a plain object");
  }
  if (count(script, REQUIRE) > count(source, REQUIRE)) {
    throw new SyntaxError("only types can be imported; the code has no access to files or packages");
  }
  return `(function (exports) {"use strict";${script}\n})`;
}

function expression(source) {
  if (!/=>|\bfunction\b/.test(source)) throw new SyntaxError(SHAPE);
  const whole = (text) => convert(`(${text.replace(FINAL_SEMICOLON, "")}\n)`);
  try {
    return whole(source);
  } catch {
    // Types may come before the function. If the text is wrong in itself, this says where.
    const withoutTypes = convert(source);
    try {
      return whole(withoutTypes);
    } catch {
      throw new SyntaxError(SHAPE);
    }
  }
}

function convert(source, ...more) {
  try {
    return sucrase.transform(source, { transforms: ["typescript", ...more], disableESTransforms: true }).code;
  } catch (error) {
    // Sucrase blames the arrow for any mistake in a function's body. The body alone shows the real place.
    if (source.startsWith("=>", error.pos ?? source.length)) {
      const body = error.pos + 2;
      convert(source.slice(0, body).replace(/./g, " ") + source.slice(body));
    }
    throw error;
  }
}
