import { credentialShapes } from "./credentials.ts";
import { anyOf, compile } from "./patterns.ts";

export const hidden = "[hidden]";

export const maskPatterns = {
  /** The parts of a value that a log may show alone. Shorter ones, such as "true", would blank out ordinary words. */
  parts: [
    // Each line, since logs are read line by line.
    /(\S[^\r\n]{4,200}\S)/,
    // Of `user:password@host`, the first two and the second.
    /([^\s:/=]+:(?!\/\/)\S+)@/,
    /:(?!\/\/)(\S{4,})@/,
    /\/([^\s/:]{6,})@/,
    // The values in `a,b`, in `k=v,k=v` and in JSON, unless they are paths or addresses.
    /(?:^|[=,;:"'] ?)(?:(?:Basic|Bearer)(?: |%20))?(?!\/|\d+\.\d|localhost)([^\s,;:&="']{6,200})(?=["'](?! ?:)|=*(?:$|[,;&\r\n]))/,
    // Whatever else looks random.
    /(?<![\w+-])((?=[a-z_+-]*\d)[\w+-]{10,200}|[\w+-]{16,200})/,
  ].map(({ source }) => source),
  /** JSON, Python, URLs, HTML and shells all leave letters and digits alone, and differ only in how they write the rest. */
  escaped: /(?:%[0-9a-f]{2})+/.source,
  special: /[^a-z0-9]+/.source,
  written: anyOf(
    /%(?:25)*(?:[0-7][0-9a-f]|[c-f][0-9a-f](?:%(?:25)*[89ab][0-9a-f])+)/,
    /\\ud[89ab][0-9a-f]{2}\\+ud[c-f][0-9a-f]{2}/,
    /\\(?:u(?!d[89a-f])[0-9a-f]{4}|x[0-9a-f]{2}|[0-7]{3}|[a-z])/,
    /&#?\w{2,6};|[^a-z0-9]/,
  ),
  shapes: credentialShapes,
};

/**
 * Makes a function that hides these values in any text, whole or in parts, however they are quoted, and also anything
 * shaped like a credential. What occurs in `shown` is no secret.
 */
export function mask(values: string[], shown = ""): (text: string) => string {
  const finders = maskPatterns.parts.map((source) => compile(source, "g"));
  const parts = values.flatMap((value) =>
    finders.flatMap((finder) => [...value.matchAll(finder)].map(([, part]) => part!)),
  );
  const forms = [...new Set(parts)]
    .filter((part) => !shown.includes(part))
    .flatMap((part) => [part, ...inBase64(part)]);
  const secrets = forms.sort((a, b) => b.length - a.length).map(inAnyQuoting);
  const shapes = maskPatterns.shapes.map((source) => compile(source, "g"));
  return (text) => {
    const rest = secrets.reduce((rest, secret) => rest.replace(secret, hidden), text);
    return shapes.reduce((rest, shape) => rest.replace(shape, `$1${hidden}`), rest);
  };
}

/** Within a longer text, such as `user:password`, a value may start at any of the three bytes of a group. */
function inBase64(part: string): string[] {
  const bytes = Buffer.from(part);
  const groups = [0, 1, 2].map((skip) => bytes.subarray(skip, bytes.length - ((bytes.length - skip) % 3)));
  return [bytes, ...groups].map((group) => group.toString("base64")).filter(({ length }) => length >= 8);
}

function inAnyQuoting(form: string): RegExp {
  const { escaped, special, written } = maskPatterns;
  const plain = form.replace(compile(escaped, "g"), "%");
  // One sign may become several, as a quote does in a shell.
  const signs = ([...run]: string) => `${written}{${run.length},${8 * run.length}}?`;
  return compile(plain.replace(compile(special, "g"), signs), "gu");
}
