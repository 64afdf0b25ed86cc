// A sealed job applies these patterns in Python, so they keep to the syntax that both languages share.

/** An alternation of patterns, and of the words in any text among them. */
export function anyOf(...choices: (RegExp | string)[]): string {
  const sources = choices.flatMap((choice) => (typeof choice === "string" ? choice.match(/\S+/g) : choice.source));
  return `(?:${sources.join("|")})`;
}

/** Python looks behind only by a fixed width, so each word has a test of its own. */
export function notAfter(words: string): string {
  return words.replace(/\s*(\S+)\s*/g, "(?<!$1)");
}

/** No rule depends on letter case. */
export function compile(source: string, flags = ""): RegExp {
  return new RegExp(source, `i${flags}`);
}
