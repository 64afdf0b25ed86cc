import type { BlockResult, Comparison, Finding, Verdict } from "../../compare/result.ts";
import { blockName, sameBlock } from "../../goldens/run/block-id.ts";
import { type Html, html as xml } from "../html/page.ts";
import { findingSentence, waiverSentences } from "../sentences.ts";
import { promptLine, tokenSentences } from "../tokens.ts";
import { diagnosis, type TokenPass, tensorHeader, tensorRows, tokenPasses } from "./outline.ts";

interface TestCase {
  name: string;
  /** Absent where it passed. */
  outcome?: "failure" | "error" | "skipped";
  /** The first is the message. */
  lines: string[];
}

// CI servers show a skipped case as green, which an inconclusive one must not be.
const outcomes = { pass: undefined, fail: "failure", inconclusive: "error" } as const;

/** A case for the verdict, and one for each block, loose tensor, prompt and waiver. */
export function renderComparisonJunit(comparison: Comparison): string {
  const { verdict, summary, blocks, tensors = {}, waivers = [], notes, next } = comparison;
  const lines = [summary, ...diagnosis(comparison).flat(), ...notes, ...next.map((command) => `next: ${command}`)];
  const suites: [string, TestCase[]][] = [
    ["verdict", [{ name: "the candidate matches the golden", outcome: outcomes[verdict], lines }]],
    ["blocks", blocks.map((block) => blockCase(block, comparison))],
    ["tensors", Object.keys(tensors).map((name) => tensorCase(name, comparison))],
    ...tokenPasses(comparison).map((pass): [string, TestCase[]] => [
      pass.name.toLowerCase(),
      promptCases(pass, verdict),
    ]),
    [
      "waivers",
      waivers.map((waiver) => ({ name: waiver.place, outcome: "skipped", lines: waiverSentences(waiver, Infinity) })),
    ],
  ];
  const filled = suites.filter(([, cases]) => cases.length > 0);
  const { markup } = xml`<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="goldens compare" ${totals(filled.flatMap(([, cases]) => cases))}>
${filled.map(([name, cases]) => suiteElement(`goldens.${name}`, cases))}</testsuites>
`;
  // XML has no way to hold these, and half a character can be a whole token.
  return markup.replace(/[\p{Surrogate}\ufffe\uffff]/gu, "\ufffd");
}

function blockCase(block: BlockResult, { findings, waivers = [] }: Comparison): TestCase {
  const about = (list: Finding[]) => list.filter((finding) => finding.block && sameBlock(finding.block, block));
  const sentences = {
    inherits: ["it differs, but a wrong input may be the only cause"],
    missing: ["the candidate lacks it"],
    waived: about(waivers.flatMap((waiver) => waiver.findings)).map((finding) => `waived: ${findingSentence(finding)}`),
  };
  const { status } = block;
  const judged = status === "pass" || status === "fail" || status === "inconclusive";
  return {
    name: blockName(block),
    outcome: judged ? outcomes[status] : "skipped",
    lines: [...(judged ? about(findings).map(findingSentence) : sentences[status]), ...figures({ blocks: [block] })],
  };
}

function tensorCase(name: string, { tensors, findings }: Comparison): TestCase {
  const result = tensors![name]!;
  const finding = result.status === "pass" ? undefined : findings.find(({ place }) => place === `tensor "${name}"`);
  return {
    name,
    outcome: finding && outcomes[finding.verdict],
    lines: [...(finding ? [findingSentence(finding)] : []), ...figures({ blocks: [], tensors: { [name]: result } })],
  };
}

function figures(measured: Pick<Comparison, "blocks" | "tensors">): string[] {
  return tensorRows(measured).map(
    ([name, ...cells]) => `${name}: ${cells.map((cell, at) => `${tensorHeader[at + 1]} ${cell || "none"}`).join(", ")}`,
  );
}

function promptCases({ result }: TokenPass, whole: Verdict): TestCase[] {
  // Behind a failure, a doubt about tokens is not a second problem.
  const outcomeOf = (verdict: Verdict): TestCase["outcome"] =>
    verdict === "inconclusive" && whole !== verdict ? "skipped" : outcomes[verdict];
  const reasons = result.prompts.map((): string[] => []);
  for (const { verdict, message, prompts } of result.findings)
    for (const at of verdict === "pass" ? [] : (prompts ?? reasons.keys())) reasons[at]!.push(message);
  return [
    { name: "all prompts together", outcome: outcomeOf(result.verdict), lines: tokenSentences(result) },
    ...result.prompts.map((prompt, at) => ({
      name: `prompt ${prompt.name}`,
      outcome: outcomeOf(prompt.verdict),
      lines: [...reasons[at]!, promptLine(prompt)],
    })),
  ];
}

function tally(cases: TestCase[], outcome: TestCase["outcome"]): number {
  return cases.filter((testCase) => testCase.outcome === outcome).length;
}

function totals(cases: TestCase[]): Html {
  return xml`tests="${cases.length}" failures="${tally(cases, "failure")}" errors="${tally(cases, "error")}"`;
}

function suiteElement(suite: string, cases: TestCase[]): Html {
  const elements = cases.map(({ name, outcome, lines }) => {
    const text = lines.join("\n");
    const body = outcome
      ? xml`<${outcome} message="${lines[0]}">${text}</${outcome}>`
      : xml`<system-out>${text}</system-out>`;
    return xml`    <testcase classname="${suite}" name="${name}">${body}</testcase>\n`;
  });
  return xml`  <testsuite name="${suite}" ${totals(cases)} skipped="${tally(cases, "skipped")}">\n${elements}  </testsuite>\n`;
}
