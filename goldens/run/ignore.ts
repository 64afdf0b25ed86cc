import { shellWord } from "../../harness/shell.ts";
import type { Unread } from "./run.ts";

/** Tells whether the user has left out a file, a tensor or a key, and remembers those that were met. */
export interface Ignoring {
  ignores(name: string): boolean;
  ignored: Set<string>;
}

/** A pattern matches a whole name, or whole parts of it between slashes. `*` stands for anything but a slash. */
export function ignoring(patterns: string[] = []): Ignoring {
  const sources = patterns.map((pattern) =>
    pattern
      .replace(/^\.\/|\/+$/g, "")
      .replace(/[.+?^${}()|[\]\\]/g, "\\$&")
      .replace(/\*+/g, "[^/]*"),
  );
  const [matcher, ignored] = [new RegExp(`(^|/)(${sources.join("|")})($|/)`), new Set<string>()];
  return { ignored, ignores: (name) => patterns.length > 0 && matcher.test(name) && Boolean(ignored.add(name)) };
}

/** A field of results for which there is no reader. */
export function unreadField(key: string, path: string): Unread {
  return {
    what: `"${key}" in ${path}`,
    why: `is not a field that goldens reads. Leave it out with --ignore ${shellWord(key)}`,
  };
}
