const mostRemembered = 256;
export const longestRemembered = 4096;

/** Thousands of a dump's files have the same header, so each is parsed once. Results are shared: leave them unchanged. */
export function remembering<Result>(parse: (text: string) => Result): (text: string) => Result {
  const known = new Map<string, Result>();
  return (text) => {
    if (text.length > longestRemembered) return parse(text);
    let result = known.get(text);
    if (result === undefined) {
      if (known.size === mostRemembered) known.clear();
      result = parse(text);
      known.set(text, result);
    }
    return result;
  };
}
