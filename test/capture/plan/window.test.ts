import fc from "fast-check";
import { expect, test } from "vitest";
import { planSweep, planWindow } from "../../../capture/plan/window.ts";

const layers = Array.from({ length: 78 }, (_, layer) => layer);
const lender = (layer) => (layer < 3 ? layer : layer - ((layer - 2) % 4));
const glm = (plainStream) => ({
  manifest: {
    provenance: {},
    blocks: layers.map((layer) => ({ layer, site: "attn", indexerLayer: lender(layer), plainStream })),
  },
});

test("a layer takes its indexer's layer along, and the earlier ones only where the stream is not known", () => {
  expect(planWindow(glm(true), [12], true)).toEqual({ layers: [10, 12], supplied: true, earlier: false });
  expect(planWindow(glm(undefined), [12], true)).toEqual({ layers: [10, 12], supplied: false, earlier: true });
  expect(planWindow(glm(undefined), [0, 1], true)).toEqual({ layers: [0, 1], supplied: true, earlier: false });
});

test("a sweep judges each layer that is not done once, behind the one before it, within its size", () => {
  fc.assert(
    fc.property(fc.integer({ min: 3, max: 90 }), fc.nat(77), (size, done) => {
      const steps = planSweep(glm(true), layers, size, new Set(layers.slice(0, done)));
      expect(steps.flatMap((step) => step.layers)).toEqual(layers.slice(done));
      for (const { layers: judged, window } of steps) {
        const run = [Math.max(0, judged[0] - 1), ...judged];
        expect(new Set(window.layers)).toEqual(new Set([...run, ...run.map(lender)]));
        expect(window.layers.length).toBeLessThanOrEqual(size);
      }
    }),
    { seed: 1 },
  );
});

test("a window that is too small names the size that it takes", () => {
  expect(() => planSweep(glm(true), layers, 2, new Set())).toThrow(/layer 4 .* layers 2-4 .* --window to 3/);
});

test("an MTP layer is replayed behind the model's last", () => {
  const { blocks } = glm(true).manifest;
  const manifest = { provenance: { "chosen.drafter": "mtp" }, blocks: [...blocks, { layer: 78, site: "attn" }] };
  expect(planWindow({ manifest }, [78], true)).toEqual({ layers: [74, 77], supplied: true, earlier: false });
});
