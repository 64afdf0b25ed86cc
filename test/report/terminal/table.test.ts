import { expect, test } from "vitest";
import { table } from "../../../report/terminal/table.ts";

test("columns align, numbers to the right", () => {
  const rows = [
    ["gemm", 1200, "x"],
    [{ text: "µ", style: "red" }, 3, ""],
  ];
  expect(table(rows, { header: ["name", "n", "note"], numeric: [1], indent: " " })).toEqual([
    " name     n  note",
    " gemm  1200  x",
    " µ        3",
  ]);
});

test("a cell cannot drive the terminal or break its line", () => {
  expect(table([["\x1b[2Ja\nb"]])).toEqual(["\\u001b[2Ja\\nb"]);
});
