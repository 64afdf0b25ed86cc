const mostLayers = 10_000;

/** Reads `12`, `10-14` or `3,12`. Nothing, where the text is not of those forms. */
export function parseLayers(text: string): number[] | undefined {
  const spans = text.split(",").map((part) => {
    const [, from, to = from] = /^\s*(\d+)\s*(?:-\s*(\d+)\s*)?$/.exec(part) ?? [];
    return [Number(from), Number(to)] as const;
  });
  if (!spans.every(([from, to]) => from <= to && to < mostLayers)) return undefined;
  return spans.flatMap(([from, to]) => Array.from({ length: to - from + 1 }, (_, at) => from + at));
}
