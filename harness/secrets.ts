const secretName =
  /(^|[_-])(token|secret|password|passwd|credentials?|(api|access|private)[_-]?key|authorization)($|[_-](id|key)$)|_key$/i;
const secretShape = /\bhf_[A-Za-z0-9]{20,}\b|(?<=:\/\/)[^\s/@]+(?=@)|(?<=\bBearer )\S+/g;
const hidden = "[hidden]";

/** For a sealed job, which hides secrets in Python. */
export const secretPatterns = { name: secretName.source, shape: secretShape.source };

export function isSecretName(name: string): boolean {
  return secretName.test(name);
}

/** Makes a function that hides, in any text, the values of secret settings and anything shaped like a credential. */
export function redactor(...settings: Record<string, unknown>[]): (text: string) => string {
  const secrets = [process.env, ...settings].flatMap(secretValues).sort((a, b) => b.length - a.length);
  return (text) => secrets.reduce((rest, secret) => rest.replaceAll(secret, hidden), text).replace(secretShape, hidden);
}

/** A copy of JSON-like settings that is safe to store. */
export function withoutSecrets<Settings extends object>(settings: Settings): Settings {
  const redact = redactor();
  return JSON.parse(JSON.stringify(settings), (name, value) => {
    if (typeof value !== "string") return value;
    return isSecretName(name) ? hidden : redact(value);
  });
}

function secretValues(settings: object): string[] {
  return Object.entries(settings).flatMap(([name, value]) => {
    if (typeof value === "object" && value !== null) return secretValues(value);
    // Shorter values, such as "1" or "true", would blank out ordinary words.
    return isSecretName(name) && typeof value === "string" && value.length >= 6 ? [value] : [];
  });
}
