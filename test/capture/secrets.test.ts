import { execa } from "execa";
import { expect, test } from "vitest";
import { planControls } from "../../capture/controls.ts";
import { inheritFrom } from "../../capture/engine/settings.ts";
import { Recording } from "../../capture/recording.ts";
import { resolveTarget } from "../../harness/config/resolve-target.ts";
import { packageFile } from "../../harness/package.ts";
import { redactor, secrecyRules, withheld } from "../../harness/secrets.ts";
import { scratch } from "../support/folders.ts";

const targetOf = (settings) => resolveTarget({ folder: ".", model: "org/model" }, settings);
const goldenWith = (hf_overrides) => ({ model: "org/model", engine: { hf_overrides }, provenance: {} });

test("a manifest holds the settings, and names what it leaves out", async () => {
  const engine = {
    hf_overrides: { credentials: { user: "bob", pw: "one dummy'one" }, motto: "dummy-two", tiling: "wide" },
  };
  const recording = new Recording(scratch(), targetOf({ engine, reveal: ["hf_overrides.tiling"] }));
  const repeated = `{'credentials': {'user': 'bob', 'pw': "one dummy'one"}, 'motto': 'dummy-two', 'tiling': 'wide'}`;
  const provenance = { engine: { hf_overrides: repeated } };
  recording.load(false).onResult([{ stage: 0, blocks: [], handsOnSelection: true, provenance }]);
  const manifest = await recording.finish({ kind: "golden" });
  expect(JSON.stringify(manifest)).not.toMatch(/dummy|bob/);
  expect(manifest.engine.hf_overrides.tiling).toBe("wide");
  expect(manifest.provenance["engine.hf_overrides"]).toContain("'tiling': 'wide'");
  expect(manifest.notes).toEqual([expect.stringMatching(/hf_overrides\.motto\. .*--reveal/)]);
});

test("a replay asks for a value that its golden does not store", () => {
  const golden = goldenWith({ motto: "[hidden]" });
  expect(() => inheritFrom(golden, targetOf({}))).toThrow(/does not store hf_overrides.motto/);
  const engine = { hf_overrides: { motto: "mine" } };
  expect(inheritFrom(golden, targetOf({ engine })).engine).toEqual(engine);
});

test("what a golden stores, its replay stores too, but a golden cannot reveal the replay's own values", () => {
  const golden = goldenWith({ tiling: "wide", motto: "old" });
  const { engine, reveal } = inheritFrom(golden, targetOf({ engine: { hf_overrides: { motto: "mine" } } }));
  expect(withheld({ engine }, reveal)).toEqual([["engine.hf_overrides.motto", "mine"]]);
});

test("a control is named by its settings alone", () => {
  const own = [{ engine: { moe_backend: "triton" }, env: { NCCL_ALGO: "Ring", MY_MODE: "dummy" } }];
  const [{ name }] = planControls(1, own, targetOf({}), 256);
  expect(name).toBe('moe_backend="triton" NCCL_ALGO="Ring" MY_MODE="[hidden]"');
});

test("provenance has the variables that may be stored, but not those that say where the engine runs", async () => {
  const recorded = {
    MY_KERNEL: "fused",
    NCCL_P2P_LEVEL: "SYS",
    VLLM_ROCM_USE_AITER: "1",
    VLLM_DISABLE_COMPILE_CACHE: "1",
  };
  const others = { FEED: "dummy", HF_HOME: "/data/hf", CUDA_VISIBLE_DEVICES: "0,1", VLLM_HOST_IP: "127.0.0.1" };
  const target = targetOf({ env: { ...recorded, ...others }, reveal: ["MY_KERNEL"] });
  const { provenance } = await new Recording(scratch(), target).finish({ kind: "golden" });
  expect(Object.entries(provenance).filter(([name]) => name.startsWith("env."))).toEqual(
    Object.entries(recorded).map(([name, value]) => [`env.${name}`, value]),
  );
});

test("a sealed job withholds the same values at any depth, and hides even a short one in base64", async () => {
  const engine = {
    dtype: "bfloat16",
    "kv-cache-dtype": "fp8",
    mirror: "bob:pw42@mirror",
    hf_overrides: { motto: ["dummy-one", { architectures: ["Llama"] }], users: { "bob:dummy-two": true } },
  };
  const lines = ["pw42", "bob:pw42", "dummy-one", "xdummy-one", "bfloat16"].map(btoa);
  const script = `import json, sys
from capture.sealed.mask import mask, unmatched
rules, engine, lines = json.load(sys.stdin)
values = unmatched(rules, "stored", "engine", engine)
print(json.dumps([values, [*map(mask(rules, values), lines)]]))`;
  const input = JSON.stringify([secrecyRules(), engine, lines]);
  const { stdout } = await execa("python3", ["-Bc", script], { input, cwd: packageFile("") });
  const [values, hidden] = JSON.parse(stdout);
  expect(values).toEqual(withheld({ engine }).map(([, value]) => value));
  expect(hidden).toEqual(lines.map(redactor({ engine })));
  expect(hidden[0]).toBe("[hidden]");
});
