import { parseHTML } from "linkedom";
import { expect, test } from "vitest";
import { compareTraces, trace } from "../../../api/profile.ts";
import { renderTraceComparisonHtml, renderTraceHtml } from "../../../report/trace/html.ts";
import { renderTrace, renderTraceComparison } from "../../../report/trace/terminal.ts";
import { cpu, decodeSteps, kernel, launch, saveTrace } from "../../support/traces.ts";

test("names from a trace stay text in every report", async () => {
  const name = '"></title><script>x</script>\x1b[2J';
  const port = saveTrace([decodeSteps(2, { [name]: 500 }), cpu("cpu_op", name, 590, 520)], {
    deviceProperties: [{ name }],
  });
  const report = await trace({ path: port });
  const comparison = await compareTraces({ reference: saveTrace(decodeSteps(2, { [name]: 100 })), port });
  for (const page of [renderTraceHtml(report), renderTraceComparisonHtml(comparison)]) {
    const { document } = parseHTML(page);
    expect(document.querySelector("script")).toBeNull();
    expect(document.body.textContent).toContain("<script>x</script>\\u001b");
  }
  expect(renderTrace(report) + renderTraceComparison(comparison)).not.toContain("\x1b");
});

test("the strip has 70 columns from the first GPU event, and marks launches by size", async () => {
  const path = saveTrace([
    kernel("k", 0, 35_000),
    launch("cudaGraphLaunch", 35_000, 6000, []),
    launch("cudaGraphLaunch", 60_000, 5, [kernel("k", 69_000, 1000)]),
  ]);
  const text = renderTrace(await trace({ path }));
  expect(text).toContain(`|${"█".repeat(35)}${" ".repeat(34)}█|`);
  expect(text).toContain(`|${" ".repeat(35)}#${" ".repeat(24)}.${" ".repeat(9)}|`);
});

test("kernels of no duration divide nothing by zero", async () => {
  const report = await trace({ path: saveTrace(decodeSteps(1, { nccl: 0 })) });
  expect(renderTrace(report) + renderTraceHtml(report)).not.toMatch(/NaN|Infinity/);
});
