import { listBlocks } from "../compare/list-blocks.ts";
import type { Cause, Comparison, Finding } from "../compare/result.ts";
import { count, percent } from "../harness/format.ts";
import { evidenceSentence } from "./sentences.ts";

/** More would bury the first. */
export const mostCauses = 5;

/** The first few faults, each a line with the lines that belong under it. A lone fault needs no heading. */
export function faults(comparison: Comparison, most = mostCauses): string[][] {
  const { causes } = comparison;
  return causes.slice(0, most).flatMap((cause, at) => {
    const lines = [cause.message, ...causeDetails(cause, comparison)];
    if (causes.length === 1) return lines.map((line) => [line]);
    const where =
      cause.layers.length > 1 ? `${extent(cause, comparison)}, first in layer ${cause.block.layer}` : cause.place;
    return [[`fault ${at + 1} of ${causes.length}, in ${where}`, ...lines]];
  });
}

/** What follows a cause's message: the figures of its first layer, and then the other layers. */
function causeDetails(cause: Cause, comparison: Comparison): string[] {
  const { layers, errors, usual } = cause;
  const span = new Set([errors?.least ?? 0, errors?.most ?? 0].map((error) => percent(error)));
  const rest = comparison.blocks.every(({ status }) => status === "fail" || status === "pass");
  return [
    evidenceSentence(cause),
    rowsSentence(cause),
    layers.length > 1 &&
      comparison.causes.length === 1 &&
      `this fault is in ${extent(cause, comparison)}${rest ? ", and nothing else is wrong" : ""}`,
    errors && `by layer, the median error of the wrong rows is ${[...span].join(" to ")}`,
    usual && `more layers are like ${usual.place}: ${usual.message}`,
  ].filter((sentence) => typeof sentence === "string");
}

/** Says which rows the evidence covers, and how wrong the wrong rows and the others are. */
export function rowsSentence({ evidence, rows }: Finding): string | undefined {
  if (rows?.error === undefined) return undefined;
  const group = ["error", "gain error"].includes(evidence?.measure ?? "")
    ? "that error is in the worst group of rows; "
    : "";
  const others = rows.others && `, and ${percent(rows.others.error)} in the other ${count(rows.others.count, "row")}`;
  const measure = rows.count > 1 ? "median error" : "error";
  return `${group}the ${measure} is ${percent(rows.error)} in ${count(rows.count, "wrong row")}${others ?? ""}`;
}

function extent({ block: { site, nth, part }, layers }: Cause, { blocks }: Comparison): string {
  const list = listBlocks(layers.map((layer) => ({ layer, site, nth })));
  const isEvery = layers.length > 2 && layers.length === blocks.filter((block) => block.site === site).length;
  const named = isEvery ? `every ${site === "attn" ? "attention" : site} block (${list})` : list;
  return part === "input" ? `the input of ${named}` : named;
}
