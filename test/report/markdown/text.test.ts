import { expect, test } from "vitest";
import { code, codeBlock, escapeMarkdown, markdownTable } from "../../../report/markdown/text.ts";

test("markup, mentions and line breaks stay text", () => {
  expect(escapeMarkdown("<b>*a*</b> [x](y)\n")).toBe("\\<b\\>\\*a\\*\\</b\\> \\[x\\](y)\\\\n");
  expect(escapeMarkdown("@team #12")).toBe("@&#8288;team \\#&#8288;12");
  expect(escapeMarkdown("1. 0.5%")).toBe("1\\. 0.5%");
});

test("code cannot close its own span, fence or cell", () => {
  expect(code("`a``")).toBe("``` `a`` ```");
  expect(codeBlock("```\nx")).toBe("````text\n```\nx\n````");
  expect(markdownTable(["h"], [[code("a|b")]], [0])).toBe("| h |\n| --: |\n| `a\\|b` |");
});
