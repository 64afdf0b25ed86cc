const anyOf = (patterns: RegExp[]) => patterns.map(({ source }) => source).join("|");

const secretName = new RegExp(
  anyOf([
    /(secret|pass(word|wd|phrase)|webhook)(?!.*_(dir|path|file)$)/,
    /(^|[_-])(token|credentials?|(api|access|private)[_-]?key|authorization|cookie)($|[_-](id|key|\d+)$)/,
    /(access|auth|api)token$|_(key|pwd|pat|auth|dsn)$/,
    // torch.compile's passes are settings.
    /(?<!pre)(?<!post)(?<!custom)(_|ssh)pass$/,
  ]),
  "i",
);
const secretShape = new RegExp(
  anyOf([
    /\b(hf|gh[pousr])_[A-Za-z0-9]{20,}\b|\b(AKIA|ASIA)[A-Z0-9]{16}\b/,
    /(?<![\w/.-])(github_pat_|glpat-|xox[abprs]-|nvapi-|sk-)[\w-]{20,}/,
    /(?<=:\/\/)[^\s/@]+(?=@)|(?<=\bBearer )\S*[^\s'"]|(?<=--api[-_]key[ =])\S*[^\s'"]/,
    /(?<=hooks\.slack\.com\/)[\w/]+|(?<=X-Amz-Signature=)\w+|(?<=AccountKey=)[\w+/=]+|(?<=[?&]sig=)[\w%]+/,
  ]),
  "g",
);
const hidden = "[hidden]";

/** For a sealed job, which hides secrets in Python. */
export const secretPatterns = { name: secretName.source, shape: secretShape.source };

export function isSecretName(name: string): boolean {
  return secretName.test(name);
}

/** Makes a function that hides, in any text, the values of secret settings and anything shaped like a credential. */
export function redactor(...settings: Record<string, unknown>[]): (text: string) => string {
  const secrets = secretValues([process.env, ...settings]).sort((a, b) => b.length - a.length);
  return (text) => secrets.reduce((rest, secret) => rest.replaceAll(secret, hidden), text).replace(secretShape, hidden);
}

/** A copy of JSON-like settings that is safe to store. */
export function withoutSecrets<Settings extends object>(settings: Settings): Settings {
  const redact = redactor();
  return JSON.parse(JSON.stringify(settings), (name, value) => {
    const hide = (item: unknown) => (typeof item !== "string" ? item : isSecretName(name) ? hidden : redact(item));
    return Array.isArray(value) ? value.map(hide) : hide(value);
  });
}

/** Parts the settings that hold a secret, at any depth, from those that may be shown. */
export function splitSecrets<Value>(settings: Record<string, Value>): Record<"open" | "secret", Record<string, Value>> {
  const shown = withoutSecrets(settings);
  const isOpen = ([name, value]: [string, Value]) => JSON.stringify(shown[name]) === JSON.stringify(value);
  const entries = Object.entries(settings);
  return {
    open: Object.fromEntries(entries.filter(isOpen)),
    secret: Object.fromEntries(entries.filter((entry) => !isOpen(entry))),
  };
}

function secretValues(value: unknown, name = ""): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => secretValues(item, name));
  if (typeof value === "object" && value !== null)
    return Object.entries(value).flatMap(([key, item]) => secretValues(item, key));
  if (typeof value !== "string" || !isSecretName(name)) return [];
  // Logs are read line by line. Shorter values, such as "1" or "true", would blank out ordinary words.
  return value.match(/\S.{4,}\S/g) ?? [];
}
