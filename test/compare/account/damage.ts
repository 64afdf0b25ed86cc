import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { isArray } from "../../support/files.ts";

/** A seeded `pick(list)`. */
export function picker(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return (list) => {
    state = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + 0x297a2d39;
    return list[Math.floor(((state >>> 0) / 2 ** 32) * list.length)];
  };
}

const keysOf = (value) => (value instanceof Map ? [...value.keys()] : Object.keys(value));
const partOf = (value, key) => (value instanceof Map ? value.get(key) : value[key]);
const hasParts = (value) => typeof value === "object" && value !== null && !isArray(value) && keysOf(value).length > 0;

function spoilArray({ shape: [rows, ...rest], data }, pick) {
  const width = data.length / rows;
  const [row, at] = [pick([...Array(rows).keys()]), pick([...data.keys()])];
  const inRow = (change) => data.map((value, index) => (Math.floor(index / width) === row ? change(value) : value));
  const changes = {
    "last row cut": () => data.slice(0, -width),
    zeroed: () => data.map(() => 0),
    ...(data instanceof Int32Array
      ? { "one value changed": () => data.with(at, data[at] + 41) }
      : {
          "one NaN": () => data.with(at, Number.NaN),
          "one huge value": () => data.with(at, 1e3),
          "one row zeroed": () => inRow(() => 0),
          "one row negated": () => inRow((value) => -value),
          "half as large again": () => data.map((value) => 1.5 * value),
        }),
  };
  const how = pick(Object.keys(changes));
  const spoilt = changes[how]();
  return [{ shape: [spoilt.length / width, ...rest], data: spoilt }, how];
}

function spoil(value, pick) {
  if (isArray(value)) return spoilArray(value, pick);
  if (Array.isArray(value))
    return pick([
      [[], "emptied"],
      [value.slice(0, value.length >> 1), "halved"],
    ]);
  if (typeof value === "string") return [`${value}!`, "respelled"];
  if (typeof value !== "number") return [value === true ? false : {}, "emptied"];
  const other = Number.isInteger(value) ? value + 1001 : pick([value - 30, value + 30, Number.NaN]);
  return [other, `now ${other}`];
}

/** Removes or spoils one part of `whole`, at any depth, in place. Returns what it did. */
export function damagePart(whole, pick) {
  const path = [pick(keysOf(whole))];
  let parent = whole;
  while (hasParts(partOf(parent, path.at(-1))) && pick([0, 1, 1, 1, 1, 1, 1, 1])) {
    parent = partOf(parent, path.at(-1));
    path.push(pick(keysOf(parent)));
  }
  const key = path.at(-1);
  const [value, how] = pick([true, false]) ? spoil(partOf(parent, key), pick) : [undefined, "removed"];
  if (parent instanceof Map) value === undefined ? parent.delete(key) : parent.set(key, value);
  else if (value !== undefined) parent[key] = value;
  else if (Array.isArray(parent)) parent.splice(key, 1);
  else delete parent[key];
  return `${path.join("/")}: ${how}`;
}

/** Removes or cuts a file in a saved run, flips one of its bits, or damages a field of its manifest. */
export function damageFile(folder, pick, ways, pattern) {
  const how = pick(ways);
  const names = readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile());
  const name = how === "field" ? "manifest.json" : pick(names.filter((own) => pattern.test(own)).sort());
  const path = join(folder, name);
  const bytes = readFileSync(path);
  if (how === "field") {
    const manifest = JSON.parse(bytes);
    let done = "";
    while (isDeepStrictEqual(manifest, JSON.parse(bytes))) done = damagePart(manifest, pick);
    writeFileSync(path, JSON.stringify(manifest));
    return `${name} ${done}`;
  }
  const at = pick([...bytes.keys()]);
  if (how === "remove") rmSync(path);
  else writeFileSync(path, how === "cut" ? bytes.subarray(0, at) : bytes.with(at, bytes[at] ^ pick([1, 4, 16, 64])));
  return `${name}: ${how} at ${at}`;
}
