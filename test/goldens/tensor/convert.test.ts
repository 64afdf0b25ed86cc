import { expect, test } from "vitest";
import { encodeValues } from "../../../goldens/tensor/convert.ts";
import { decodeValues } from "../../../goldens/tensor/values.ts";

test("every float16 keeps its code, and a value halfway between two goes to the even one", () => {
  const encode = (values) => new Uint16Array(encodeValues("F16", values).buffer);
  for (const sign of [0, 0x8000]) {
    const codes = new Uint16Array(0x7c01).map((_, code) => sign + code);
    const values = decodeValues("F16", new Uint8Array(codes.buffer));
    expect(encode(values)).toEqual(codes);
    const halfway = values.slice(0, -2).map((value, at) => (value + values[at + 1]) / 2);
    expect(encode(halfway)).toEqual(codes.slice(0, -2).map((code) => code + (code % 2)));
  }
  expect([...encode([65520, 1e30, Number.NaN])]).toEqual([0x7c00, 0x7c00, 0x7e00]);
});
