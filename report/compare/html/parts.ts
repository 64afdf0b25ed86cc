import type { Status } from "../../../compare/result.ts";
import { type Content, type Html, html } from "../../html/page.ts";

export interface Section {
  title: string;
  body: Content;
}

/** Each status has a sign of its own, so that colour is never the only cue. */
export const signs: Record<Status, string> = {
  pass: "✓",
  fail: "✕",
  inconclusive: "?",
  waived: "≈",
  inherits: "↳",
  missing: "–",
};

export function badge(status: Status): Html {
  return html`<span class="badge ${status}">${signs[status]} ${status}</span>`;
}

/** A coordinate, without the digits that no screen shows. */
export function pixel(value: number): number {
  return Math.round(value * 10) / 10;
}

/** The step between numbered ticks that leaves at least `room` pixels for each. */
export function tickStep(pitch: number, room: number): number {
  return 2 ** Math.max(0, Math.ceil(Math.log2(room / pitch)));
}

export function legend(entries: [sample: Html, meaning: string][]): Html {
  return html`<p class="legend">${entries.map(
    ([sample, meaning]) =>
      html`<span><svg width="18" height="12" aria-hidden="true">${sample}</svg> ${meaning}</span> `,
  )}</p>`;
}

/** A layer has one block of each kind, so each kind gets a plot of its own. */
export const blockKinds = [
  { name: "Attention", sites: ["attn"] },
  { name: "MoE and MLP", sites: ["moe", "mlp"] },
];
