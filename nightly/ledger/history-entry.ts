import type { NightlyResult } from "./result.ts";

/** A result with its errors in columns. Years of them, as an object for each error, keep the collector busy. */
export interface HistoryEntry extends Omit<NightlyResult, "errors"> {
  errors: {
    /** Entries with the same names share one array. */
    names: string[];
    /** Infinity where an error is not finite. */
    values: Float64Array;
    /** NaN where there is none. */
    limits: Float64Array;
  };
}

/** Makes a function that turns the results of one history into entries. */
export function entryMaker(): (result: NightlyResult) => HistoryEntry {
  const known = new Map<string, string[]>();
  let names: string[] = [];
  return (result) => {
    const { errors } = result;
    const [values, limits] = [new Float64Array(errors.length), new Float64Array(errors.length)];
    let same = names.length === errors.length;
    for (let at = 0; at < errors.length; at++) {
      const { name, error, limit } = errors[at]!;
      values[at] = error ?? Infinity;
      limits[at] = limit ?? Number.NaN;
      same &&= name === names[at];
    }
    if (!same) {
      const own = errors.map(({ name }) => name);
      const key = JSON.stringify(own);
      names = known.get(key) ?? own;
      known.set(key, names);
    }
    return { ...result, errors: { names, values, limits } };
  };
}
