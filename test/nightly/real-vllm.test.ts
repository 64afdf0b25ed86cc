import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { goldens } from "../support/cli.ts";
import { scratch } from "../support/folders.ts";
import { startProxy } from "../support/proxy.ts";
import { startS3 } from "../support/s3.ts";
import { mlaModel, mlaTarget } from "../support/vllm.ts";
import { makeRepository } from "./repository.ts";

const plugin = (gains: string) => `
GAINS = ${gains}

def register():
    from vllm.model_executor.models.deepseek_v2 import DeepseekV2DecoderLayer as Layer

    if hasattr(Layer, "plain_init"):
        return
    Layer.plain_init = Layer.__init__

    def init(self, vllm_config, prefix, *args, **kwargs):
        self.plain_init(vllm_config, prefix, *args, **kwargs)
        gain = GAINS.get(int(prefix.split(".")[-1]), 1)
        self.self_attn.o_proj.register_forward_hook(lambda _, __, out: (out[0] * gain, out[1]))

    Layer.__init__ = init
`;
const [broken, faulty] = [6, 8];

test.skipIf(!existsSync(mlaModel))(
  "nightly, drift and bisect find a plugin's fault, with vLLM and S3",
  { timeout: 1_800_000 },
  async () => {
    const repository = makeRepository();
    const commits = Array.from({ length: 12 }, (_, at) =>
      repository.commit(`Change ${at}`, {
        "port.py": plugin(at === broken ? "{" : at >= faulty ? "{12: 1.1}" : "{}"),
        "port-0.dist-info/METADATA": "Metadata-Version: 2.1\nName: port\nVersion: 0\n",
        "port-0.dist-info/entry_points.txt": "[vllm.general_plugins]\nport = port:register\n",
      }),
    );
    const s3 = await startS3(scratch());
    const proxy = await startProxy(s3.env.AWS_ENDPOINT_URL);
    onTestFinished(() => Promise.all([proxy.stop(), s3.stop()]));
    const cwd = scratch();
    const config = {
      ...mlaTarget(),
      golden: `${s3.bucket}/golden`,
      suite: "tiny",
      suites: { tiny: [{ name: "code", prompt: "def main(argv):\n    for name in sorted(argv):\n        print(" }] },
      steps: 8,
      nightly: {
        repository: repository.folder,
        store: `${s3.bucket}/nightly`,
        device: "cpu",
        build: `echo $GOLDENS_COMMIT >> ${cwd}/builds; "$GOLDENS_PYTHON" -m py_compile port.py`,
        env: { PYTHONPATH: "{checkout}" },
      },
    };
    writeFileSync(join(cwd, "goldens.yaml"), JSON.stringify(config));
    const env = { ...s3.env, AWS_ENDPOINT_URL_S3: proxy.url, GOLDENS_CACHE: scratch() };
    const run = (...args: string[]) => goldens(args, { cwd, env, all: true });
    const expectExit = async (code: number, ...args: string[]) => {
      const { exitCode, all, stdout } = await run(...args);
      expect(exitCode, all).toBe(code);
      return stdout;
    };
    const builds = () =>
      readFileSync(join(cwd, "builds"), "utf8")
        .trim()
        .split("\n")
        .map((sha) => commits.indexOf(sha));
    const results = async () =>
      (await s3.keys("nightly/plugin/main/results/"))
        .map((key) => commits.findIndex((sha) => key.includes(sha)))
        .sort((a, b) => a - b);

    // Like real nights, these pass over some commits. Each start of vLLM is slow.
    await expectExit(0, "capture");
    await expectExit(0, "nightly", commits[4]);
    await expectExit(1, "nightly", commits[9]);

    const killed = run("nightly", commits[broken], "--work", scratch());
    proxy.fault = ({ method, path }) => {
      if (method !== "PUT" || !path.endsWith("build.log")) return;
      killed.kill("SIGKILL");
      return { status: 503 };
    };
    expect((await killed).signal).toBe("SIGKILL");
    proxy.fault = () => undefined;
    expect(await results()).toEqual([4, 9]);

    await Promise.all([1, 2].map(() => run("nightly", "--catch-up", "--work", scratch())));
    expect(await results()).toEqual([4, broken, 9, 10, 11]);
    expect(
      builds()
        .slice(3)
        .sort((a, b) => a - b),
    ).toEqual([broken, 10, 11]);

    proxy.requests = [];
    expect(await expectExit(1, "nightly", "--catch-up")).toContain("stored earlier");
    expect(proxy.requests.filter(({ method }) => method !== "GET")).toEqual([]);

    const short = (at: number) => commits[at].slice(0, 10);
    expect(await expectExit(1, "drift")).toContain(`next  goldens bisect ${short(4)} ${short(9)}`);
    const found = await expectExit(0, "bisect", short(4), short(9));
    expect(found).toContain(`${commits[faulty]} is the first commit at which layer 12 attn is wrong`);
    expect(builds().slice(6)).not.toContain(broken);
    expect(await expectExit(1, "drift")).toContain(`layer 12 attn began to fail at ${short(faulty)}`);
    expect(repository.git("status", "--short", "--branch", "--ignored")).toBe("## main");
  },
);
