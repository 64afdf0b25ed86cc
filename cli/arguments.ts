import { InvalidArgumentError } from "commander";
import { parseLayers } from "../harness/layers.ts";
import { hideCredentials } from "../harness/secrets.ts";

export const verdictCodes = { pass: 0, fail: 1, inconclusive: 3 } as const;

/** Commander quotes what it cannot parse, which for a mistyped setting or an unknown flag may be a secret. */
export function usageError(message: string): string {
  return hideCredentials(
    message
      .replace(/(<key=value>' argument) '.*'( is invalid\.)/s, "$1$2")
      .replace(/(unknown (?:option|command) '(?:-\w|[\w-]*)).*'/s, "$1'"),
  );
}

/** `12`, `10-14` or `3,12`. */
export function layerList(text: string, earlier: number[] = []): number[] {
  const layers = parseLayers(text);
  if (!layers) throw new InvalidArgumentError("Give layers as 12, 10-14 or 3,12.");
  return [...new Set([...earlier, ...layers])];
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function assignment(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = text.indexOf("=");
  // In `TOKEN:abc=`, all but the padding would become a name, and names are shown.
  if (!/^[\w.-]+=/.test(text) || isLoneToken(text)) throw new InvalidArgumentError("Give it as KEY=VALUE.");
  return { ...earlier, [text.slice(0, at)]: text.slice(at + 1) };
}

/** A token whose name was forgotten, and whose padding passes for the `=`. Names do not mix cases or run on with digits. */
function isLoneToken(text: string): boolean {
  const [, name, padding] = /^([^=]*)=(=*)$/.exec(text) ?? [];
  if (name === undefined) return false;
  const isRandom = /^(?=.*[a-z])(?=.*[A-Z]).{11}|(?=[a-zA-Z]*\d)[a-zA-Z\d]{16}/.test(name);
  return padding !== "" || isRandom || hideCredentials(name) !== name;
}

/** A value is JSON or one of Python's constants, or else text. */
export function engineAssignment(text: string, earlier: Record<string, unknown> = {}): Record<string, unknown> {
  const [key, value] = Object.entries(assignment(text))[0]!;
  const [argument = "", ...fields] = key.split(".");
  const name = [argument.replace(/^--/, "").replaceAll("-", "_"), ...fields].join(".");
  // A key that is given again takes effect in its new place.
  const { [name]: _, ...others } = earlier;
  return { ...others, [name]: engineValue(key, value) };
}

function engineValue(key: string, text: string): unknown {
  // A commit hash can look like a number.
  if (key.endsWith("revision") && text !== "None") return text;
  try {
    return JSON.parse(text.replace(/^(True|False)$/, (word) => word.toLowerCase()).replace(/^None$/, "null"));
  } catch {
    if (/^\s*[[{]/.test(text))
      throw new InvalidArgumentError(`${key} is not valid JSON. Quote it for the shell, with double quotes inside.`);
    return text;
  }
}

/** A bare 2 would be 200%, which passes anything. */
export function fraction(text: string): number {
  const value = amount(text);
  if (value >= 1) throw new InvalidArgumentError("Give a fraction such as 0.02, or a percentage such as 2%.");
  return value;
}

export function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Give a whole number.");
  return Number(text);
}

/** Also takes a percentage. */
export function amount(text: string): number {
  const value = text.endsWith("%") ? Number(text.slice(0, -1)) / 100 : Number(text);
  if (text.trim() === "" || !(value >= 0 && value < Infinity))
    throw new InvalidArgumentError("Give a number that is not negative.");
  return value;
}
