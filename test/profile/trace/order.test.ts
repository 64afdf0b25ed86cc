import fc from "fast-check";
import { expect, test } from "vitest";
import { lastUpTo, orderBy } from "../../../profile/trace/analyse/order.ts";

test("sorting and searching agree with the built-in ones", () => {
  const key = fc.integer({ min: -20, max: 20 });
  const property = fc.property(fc.array(key, { size: "medium" }), key, (list, wanted) => {
    const keys = Int32Array.from(list);
    const order = [...orderBy(keys, keys.length)];
    expect(order).toEqual([...list.keys()].sort((a, b) => list[a] - list[b]));
    expect(lastUpTo(order, keys, wanted)).toBe(order.findLast((index) => list[index] <= wanted));
  });
  fc.assert(property, { seed: 1 });
});
