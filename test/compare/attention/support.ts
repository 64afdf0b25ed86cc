import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { capture } from "../../../api/capture.ts";
import { compare } from "../../../api/compare.ts";
import { scratch } from "../../support/folders.ts";

const suite = [
  { name: "short", tokens: 20 },
  { name: "long", tokens: 200, group: "both" },
  { name: "warm", tokens: 70, warm: true },
  { name: "a", tokens: 100 },
  { name: "b", tokens: 40, group: "both" },
];

export const firstLayers = (count) => Array.from({ length: count }, (_, layer) => layer);
export const fault = (kind, layer, rest = {}) => ({ kind, layer, module: "self_attn", ...rest });

/** Captures a golden, and returns it with a function that replays it and compares. */
export async function goldenOf(settings) {
  const folder = scratch();
  const [config, golden, candidate] = ["goldens.yaml", "golden", "replay"].map((name) => join(folder, name));
  writeFileSync(config, JSON.stringify({ suites: { own: suite }, suite: "own", steps: 6 }));
  const notices = [];
  const { manifest } = await capture({ ...settings, config, out: golden, onNotice: (text) => notices.push(text) });
  const again = (options = {}) => compare({ golden, candidate, config, ...options });
  const replay = async (port) => {
    await capture({ ...port, config, out: candidate, replay: golden });
    return again();
  };
  return { path: golden, manifest, notices, replay, again };
}

/** An attention block's result, with its finding's message. */
export function attentionOf({ blocks, findings }, layer) {
  const own = (block) => block?.layer === layer && block.site === "attn";
  return { ...blocks.find(own), message: findings.find(({ block }) => own(block))?.message };
}
