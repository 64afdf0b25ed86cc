import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { GoldensError } from "../../harness/errors.ts";
import { redactor } from "../../harness/secrets.ts";
import { safeLine, terminalText } from "../../harness/terminal.ts";
import { paint, table } from "../../report/terminal/table.ts";
import { obeyed } from "../support/commands.ts";

const pieces = [..."\n\r\x85\u2028\u00a0\u3000\t\x1b :#[\\", "::error::", "##[error]", "##vso[", "--- ", "a"];
const texts = fc.array(fc.constantFrom(...pieces)).map((parts) => parts.join(""));

test("no text becomes a second line or a command", () => {
  fc.assert(
    fc.property(texts, (text) => {
      expect(terminalText([text]).split(/[\n\r\x85\u2028]/)).toHaveLength(2);
      expect(obeyed(terminalText([text]))).toEqual([]);
    }),
    { numRuns: 2000 },
  );
});

test("a line of JSON keeps its value", () => {
  fc.assert(fc.property(texts, (text) => JSON.parse(safeLine(JSON.stringify(text))) === text));
});

test("ordinary names stay as they are", () => {
  for (const text of ["at::native::gemm", "## PASS", "--layer 3", "| --- |", "a[#1]"])
    expect(safeLine(text)).toBe(text);
});

test("our colours show and align, and a name's do not", () => {
  vi.stubEnv("NO_COLOR", undefined).stubEnv("FORCE_COLOR", "1");
  const rows = [
    [{ text: "a", style: "red" }, "\x1b[31m"],
    ["bb", "c"],
  ];
  const text = terminalText([...table(rows), `${paint("red", "x")}\x1b[31m`]);
  vi.unstubAllEnvs();
  expect(text).toBe("\x1b[31ma\x1b[39m   \\u001b[31m\nbb  c\n\x1b[31mx\x1b[39m\\u001b[31m\n");
});

test("an error has only the lines that it was given, and its credentials can still be hidden", () => {
  const { message } = new GoldensError([`no case "a\r\nhf_${"x".repeat(30)}"`, "Choose another."]);
  expect(redactor()(message)).toBe('no case "a↵[hidden]"\nChoose another.');
});
