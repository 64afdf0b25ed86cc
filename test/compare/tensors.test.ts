import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { compare } from "../../api/index.ts";
import { hasShared, shared } from "../support/folders.ts";

describe.skipIf(!hasShared)("real loose tensors", () => {
  const within = (...path) => shared("corpus", "tensors", ...path);

  test("GLM-5.2's activations at TP 8 and TP 1 do not fail, either way round", async () => {
    const files = readdirSync(within("glm-5.2")).map((name) => within("glm-5.2", name));
    for (const [golden, candidate] of [files, files.toReversed()]) {
      const { verdict, tensors } = await compare({ golden, candidate });
      expect([verdict, Object.keys(tensors).length]).toEqual(["inconclusive", 4]);
    }
  });

  test("logits that were replaced by others fail", async () => {
    const [golden, candidate] = ["before", "after"].map((side) => within("ai-edge-torch", `tiny-llama-${side}`));
    expect((await compare({ golden, candidate })).verdict).toBe("fail");
  });
});
