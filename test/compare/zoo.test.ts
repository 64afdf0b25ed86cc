import { cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, describe, expect, test } from "vitest";
import { capture, compare } from "../../api/index.ts";
import { readTensorFile } from "../../goldens/formats/read.ts";
import { writeTensorFile } from "../../goldens/formats/write.ts";
import { python, toolsFolder } from "../../scripts/environment.mjs";
import { hasShared, scratch, shared } from "../support/folders.ts";
import { blamed } from "../support/sweep/run.ts";
import { sparseTarget } from "../support/vllm.ts";

const zoo = join(toolsFolder, "zoo");
const golden = join(zoo, "golden");
const judge = (mode, port, options = {}) => compare({ golden, candidate: join(zoo, mode, port), ...options });
let faults = [];

/** How a report words each of the zoo's own labels. */
const wordings = {
  gain: /^a gain of/,
  "every row": /^an error in (nearly )?every row/,
  "NaN in rows routed to expert 3": /^NaN .* rows routed to expert 3 /,
  "top-k selection, from position 96 on": /top-k selection differs .* from position 96 on/,
};

describe.skipIf(!hasShared)("the fault zoo's dump folders, with default settings", () => {
  beforeAll(async () => {
    if (!existsSync(zoo)) {
      rmSync(`${zoo}.draft`, { recursive: true, force: true });
      await execa(python, ["-B", shared("zoo", "make_zoo.py"), `${zoo}.draft`], { env: { OMP_NUM_THREADS: "1" } });
      renameSync(`${zoo}.draft`, zoo);
    }
    faults = Object.entries(JSON.parse(readFileSync(join(zoo, "truth.json"), "utf8"))).filter(([, truth]) => truth);
  }, 1_200_000);

  test.each(["healthy-sdpa", "healthy-tp2", "healthy-tp4"])(
    "%s passes pinned, and does not fail free",
    async (port) => {
      expect((await judge("pinned", port)).verdict).toBe("pass");
      expect(await judge("free", port)).toMatchObject({
        verdict: "inconclusive",
        summary: expect.stringContaining("a pinned replay is needed"),
      });
    },
  );

  test("fp8 kernels are inconclusive alone, and pass with a control", async () => {
    expect((await judge("pinned", "healthy-fp8")).verdict).toBe("inconclusive");
    expect((await judge("free", "healthy-fp8")).verdict).toBe("inconclusive");
    const controls = [join(zoo, "pinned", "healthy-fp8")];
    expect((await judge("pinned", "healthy-fp8", { controls })).verdict).toBe("pass");
    expect(blamed(await judge("pinned", "fp8-routed-scale-3pct", { controls }))).toEqual(["layer 12 moe"]);
  });

  test("each pinned fault is located and described, also from its layer alone", async () => {
    expect(faults).toHaveLength(12);
    for (const [port, { layer, site, pattern }] of faults)
      for (const layers of [undefined, [layer]]) {
        const result = await judge("pinned", port, { layers });
        expect(blamed(result), port).toEqual([`layer ${layer} ${site}`]);
        expect(result.findings[0].message, port).toMatch(wordings[pattern] ?? pattern);
      }
  });

  test("free-running faults are all located", async () => {
    for (const [port, { layer, site }] of faults)
      expect((await judge("free", port)).origin, port).toMatchObject({ layer, site });
  });

  test("renaming the keys and removing positions changes no verdict", async () => {
    const disguise = async (folder) => {
      const copy = scratch();
      cpSync(join(folder, "e2e_goldens.pt"), join(copy, "e2e_goldens.pt"));
      for (const name of readdirSync(folder).filter((file) => file.includes("_layer"))) {
        const kept = [...(await readTensorFile(join(folder, name))).tensors].filter(([key]) => key !== "positions");
        await writeTensorFile(join(copy, name), new Map(kept.map(([, tensor], at) => [`t${at}`, tensor])));
      }
      return copy;
    };
    const disguised = await disguise(golden);
    for (const port of ["healthy-tp4", "healthy-fp8", ...faults.map(([name]) => name)]) {
      const { verdict, origin } = await judge("pinned", port);
      expect(
        await compare({ golden: disguised, candidate: await disguise(join(zoo, "pinned", port)) }),
        port,
      ).toMatchObject({ verdict, origin });
    }
  });

  test("a dump folder serves as the golden of a replay", async () => {
    const replay = async (settings) => {
      const { path } = await capture({ ...sparseTarget(settings), replay: golden, out: join(scratch(), "run") });
      return compare({ golden, candidate: path });
    };
    expect((await replay({})).verdict).toBe("pass");
    const plant = [
      { kind: "gain", layer: 4, module: "mlp", by: 1.03 },
      { kind: "weight", layer: 9, module: "input_layernorm", by: 1.03 },
    ];
    expect(blamed(await replay({ plant }))).toEqual(["layer 4 moe", "the input of layer 9 attn"]);
  });
});
