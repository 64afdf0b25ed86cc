import { readFileSync } from "node:fs";
import { execa } from "execa";
import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { packageFile } from "../../harness/package.ts";
import { toProvenance } from "../../harness/provenance.ts";
import { hideCredentials, redactor, secrecyRules, withheld, withoutSecrets } from "../../harness/secrets.ts";
import { shellWord } from "../../harness/shell.ts";

afterEach(() => vi.unstubAllEnvs());

const seeded = { seed: 7, numRuns: 150 };
/** Two halves that no text holds by chance, among signs that each quoting writes in its own way. */
const signs = fc.string({ unit: fc.constantFrom(..."\"'\\/ @:%&$!#+=,<é\t😀"), maxLength: 3 });
const password = fc.tuple(signs, signs).map(([within, last]) => `Zq7x${within}Wv9k${last}`);
const halves = /Zq7x|Wv9k/;
const innocentName = fc.stringMatching(/^(VLLM_|NCCL_|MY_)?Q[A-Z]{1,6}Q$/);
const base64 = (text) => Buffer.from(text).toString("base64");
const asciiJson = (text) =>
  JSON.stringify(text).replace(/[^ -~]/g, (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`);
const quotings = [
  String,
  JSON.stringify,
  asciiJson,
  (text) => JSON.stringify(JSON.stringify(text)),
  (text) => `'${text.replace(/[\\']/g, "\\$&").replaceAll("\t", "\\t")}'`,
  (text) => new URLSearchParams({ q: text }).toString(),
  (text) => encodeURIComponent(encodeURIComponent(text)),
  (text) => text.replace(/[&<"']/g, (sign) => `&#${sign.charCodeAt(0)};`),
  shellWord,
];

describe("what is stored", () => {
  test("no unknown text, under any name and at any depth", () => {
    const nested = (keys, value) => keys.reduce((inner, key) => ({ [key.toLowerCase()]: [inner] }), value);
    fc.assert(
      fc.property(
        innocentName,
        fc.array(innocentName, { minLength: 1, maxLength: 4 }),
        password,
        (name, keys, value) => {
          const settings = { env: { [name]: value }, engine: { hf_overrides: nested(keys, value) } };
          expect(JSON.stringify(withoutSecrets(settings))).not.toMatch(halves);
          expect(withoutSecrets(settings, [name, "hf_overrides"])).toEqual(settings);
        },
      ),
      seeded,
    );
  });

  test.each([
    { env: { http_proxy: "bob:pw@127.0.0.1" } },
    { env: { VLLM_API_KEY: "12345678" } },
    { env: { ACCOUNT: "123456789012" } },
    { env: { MY_MODE: "word" } },
    { env: { VLLM_HOST_IP: "bob:pw@127.0.0.1" } },
    { env: { HF_HOME: "word" } },
    { env: { NCCL_DEBUG: "INFO,token=word" } },
    { engine: { loader: { credentials: { type: "word" } } } },
    { engine: { loader: { pw: 123456 } } },
    { env: { SLACK_WEBHOOK_PATH: "/services/T000/B000/word" } },
    { env: { TOKEN_PROD: "7310595" } },
    { env: { MY_TOKEN: "731059" } },
    { env: { VLLM_ADMIN_PIN_CODE: "731059612345" } },
    { env: { VLLM_AUTH_MODE: "word" } },
    { engine: { x: { passcode: 731059712345 } } },
    { engine: { x: { vault_role: "word" } } },
    { engine: { x: { storage_backend: "bob/word@127.0.0.1" } } },
    { engine: { tokenizer: "https://127.0.0.1/t?any=word" } },
    { engine: { revision: `hf_${"x".repeat(30)}` } },
  ])("not %j", (settings) => expect(withheld(settings)).toHaveLength(1));

  test("no key that holds data, not even in a list of names", () => {
    const engine = { x: { users: { "bob:Zq7x": true, "ann@Wv9k": "admin" }, "X-Api": "word" } };
    expect(JSON.stringify(withoutSecrets({ engine }))).not.toMatch(halves);
    expect([...new Set(withheld(engine).map(([name]) => name))]).toEqual(["x.users", "x.X-Api"]);
  });

  test("real settings", () => {
    const env = {
      CUDA_DEVICE_ORDER: "PCI_BUS_ID",
      CUDA_MODULE_LOADING: "LAZY",
      NCCL_SOCKET_FAMILY: "AF_INET",
      VLLM_FLASHINFER_ALLREDUCE_FUSION_THRESHOLDS_MB: '{"2": 32}',
      HF_TOKEN_PATH: "/home/me/token",
      VLLM_PP_LAYER_PARTITION: "18,20,20,20",
      VLLM_FLOAT32_MATMUL_PRECISION: "high",
      VLLM_DISABLED_KERNELS: "MarlinLinearKernel,MacheteLinearKernel",
      VLLM_CPU_OMP_THREADS_BIND: "0-3|4-7",
      VLLM_FLASHINFER_WORKSPACE_BUFFER_SIZE: "413138944",
      NCCL_P2P_LEVEL: "SYS",
      NCCL_SOCKET_IFNAME: "^docker,lo",
      OMP_PROC_BIND: "close",
      CUDA_VISIBLE_DEVICES: "GPU-8932f937-d72c-4106-c12f-20bd9faed9f6",
      CUBLAS_WORKSPACE_CONFIG: ":4096:8",
      PYTORCH_CUDA_ALLOC_CONF: "expandable_segments:True",
      PYTHONPATH: "{checkout}:src",
      HF_HOME: "/data/hf",
      MY_SWITCH: "1",
      EMPTY: "",
    };
    const engine = {
      dtype: "bfloat16",
      attention_backend: "FLASHMLA_SPARSE",
      hf_token: true,
      seed: null,
      tokenizer: "/home/me@corp/tokenizer",
      max_num_batched_tokens: 8192,
      long_prefill_token_threshold: 4096,
      pt_load_map_location: { "cuda:1": "cuda:0" },
      max_model_len: "32k",
      kv_cache_memory_bytes: 268435456,
      compilation_config: {
        custom_ops: ["all", "-rotary_embedding"],
        cudagraph_mode: "FULL",
        pass_config: { a: true, fusion_pass: 2048, rope_kvcache_fusion_max_token_num: 4096 },
      },
      kernel_config: { ir_op_priority: { rms_norm: ["native"] } },
      speculative_config: { method: "mtp", model: "org/draft", num_speculative_tokens: 3 },
      kv_transfer_config: { kv_connector: "NixlConnector", kv_role: "kv_both" },
      hf_overrides: {
        architectures: ["GlmMoeDsaForCausalLM"],
        eos_token_id: [100001, 2],
        num_key_value_heads: 1024,
        rms_norm_eps: 1e-7,
        index_topk_pattern: "FSSF",
        rope_scaling: { rope_type: "yarn" },
      },
    };
    expect(withheld({ model: "/models/GLM-5.2-FP8", env, engine })).toEqual([]);
  });

  test("every variable that provenance records", () => {
    const [, names] = /VARIABLES = """(.*?)"""/s.exec(readFileSync(packageFile("capture/probe/machine.py"), "utf8"));
    expect(withheld({ env: Object.fromEntries(names.match(/\S+/g).map((name) => [name, "4096"])) })).toEqual([]);
  });

  test("a model's address, without its password and query", () => {
    expect(withoutSecrets({ model: "https://me:p/w@host/m?token=abc" }).model).toBe(
      "https://[hidden]@host/m?token=[hidden]",
    );
  });

  test("a fact that some inherited variable happens to hold", () => {
    vi.stubEnv("ANY", "bfloat16");
    vi.stubEnv("GOOGLE_APPLICATION_CREDENTIALS", "/home/me/a-rather-long-project/key.json");
    const facts = { dtype: "bfloat16", model: "/home/me/a-rather-long-project/model" };
    expect(toProvenance(facts)).toEqual(facts);
  });
});

describe("a log", () => {
  test("shows no unknown value in any quoting, given or inherited", () => {
    fc.assert(
      fc.property(password, (value) => {
        const given = redactor({ engine: { any: { where: [value] } } });
        vi.stubEnv("INNOCENT", value);
        const inherited = redactor();
        vi.unstubAllEnvs();
        for (const redact of [given, inherited]) {
          for (const quote of quotings) expect(redact(`got ${quote(value)} here`)).not.toMatch(halves);
          for (const user of ["a", "ab", "abc"]) {
            const encoded = base64(`${user}:${value}`);
            expect(redact(encoded)).not.toContain(encoded.slice(8, 12));
          }
        }
      }),
      seeded,
    );
  });

  const parts = [
    ["bob:swordfish@127.0.0.1:3128", "swordfish"],
    ["http://bob:p%40ss-word@127.0.0.1", "p@ss-word"],
    ["bob:swordfish@127.0.0.1", base64("bob:swordfish")],
    ["first-one,second-one", "second-one"],
    ["team=swordfish,Authorization=Bearer%20marlin-fish", "swordfish"],
    ["team=swordfish,Authorization=Bearer%20marlin-fish", "marlin-fish"],
    ["http://127.0.0.1/a?b=1&token=swordfish", "swordfish"],
    ["https://127.0.0.1/hooks/12/Ab3dEf6hIj9k", "Ab3dEf6hIj9k"],
    ['{"user": "bob", "word": "swordfish"}', "swordfish"],
    ["first-line\r\n  second-line\n", "second-line"],
  ];
  test.each(parts)("of %j shows no %s", (value, part) =>
    expect(redactor({ env: { ANY: value } })(`is ${part}.`)).toBe("is [hidden]."),
  );

  test("shows no value that the launch prefix assigns", () => {
    const redact = redactor({
      launch: ["sh", "-c", "exec docker exec -e FEED='sword fish' -e NCCL_ALGO=CollNet vllm"],
    });
    expect(redact("docker: sword fish CollNet")).toBe("docker: [hidden] CollNet");
  });

  test.each([
    "GH_PAT",
    "DB_PASS",
    "MYSQL_PWD",
    "PGPASSWORD",
    "SSHPASS",
    "API_KEYS",
    "OPENAI_API_KEY_PROD",
    "accessToken",
  ])("shows not even a plain word from %s, and nor does an error", (name) => {
    vi.stubEnv(name, "swordfish");
    expect([redactor()("swordfish"), hideCredentials("swordfish")]).toEqual(["[hidden]", "[hidden]"]);
  });

  test.each(["DB_PASS_PROD", "HF_TOKEN_RO", "TOKEN_PROD", "PGPASS"])("shows no plain word from %s", (name) => {
    vi.stubEnv(name, "swordfish");
    expect(redactor()("swordfish")).toBe("[hidden]");
  });

  const slashed = ["/Zq7xmmmmK7MDENG/bPxRfiCYEXAMPLEWv9k", "/Zq7x+abc/Wv9k", "/Zq7x/Wv9k"];
  test.each(slashed)("does not take %s for a path", (value) => {
    const given = redactor({ env: { BLOB: value } });
    vi.stubEnv("BLOB", value);
    for (const redact of [given, redactor()]) expect(redact(value)).toBe("[hidden]");
  });

  test("stays readable", () => {
    const inherited = {
      HOME: "/home/someone",
      PATH: "/usr/local/cuda-12.8/bin:/usr/bin",
      LANG: "en_US.UTF-8",
      SSH_AUTH_SOCK: "/tmp/ssh-abc/agent.1",
      GITHUB_REPOSITORY: "vllm-project/vllm",
      CI_COMMIT_TITLE: "Fix attention",
      CONDA_DEFAULT_ENV: "vllm-dev",
      DEVICE: "/dev/no-such-device",
      STAGE: "production",
      WEIGHTS: "Qwen/Qwen3-8B",
      INDEX: "https://pypi.org/simple",
    };
    for (const [name, value] of Object.entries(inherited)) vi.stubEnv(name, value);
    const env = { DATA: "/data/prompts", http_proxy: "http://bob:swordfish@127.0.0.1:3128", MINE: "fused-2" };
    const redact = redactor({ model: "Qwen/Qwen3-8B", env, engine: { dtype: "bfloat16" }, reveal: ["MINE"] });
    const lines = [
      ...Object.values(inherited),
      "/data/prompts fused-2 bfloat16 tcp://127.0.0.1:8000 /models/sk-a1a1a1a1a1a1a1a1a1a1a1a1",
      "max_num_batched_tokens=2048, hf_token=None, pad_token='<pad>', vllm/vllm-openai:v0.32.0@sha256:ab12",
      "12:30:01@rank0 2027-01-02T12:30:01.5Z@rank0 cuda:0@rank1 fusion_pass=enabled cache_key=ab12cd34ef",
      "unexpected token: name; first token: 1234.5678ms; next_token = logits.argmax(); docker run --user 1000:1000",
      "env.DB_PASSWORD: Invalid input; in case it is secret: VLLM_FP8_MODE",
    ];
    expect(lines.map(redact)).toEqual(lines);
  });

  const body = "a1".repeat(18);
  const shaped = [
    ...[
      "ghp_",
      "github_pat_",
      "glpat-",
      "xoxb-",
      "sk-",
      "https://hooks.slack.com/services/",
      "a;AccountKey=",
      "b?sig=",
    ],
    ...["--api-key '", "--hf-token ", 'Bearer "', "Authorization: Basic ", "DB_PASS=", '{"password": "', "HF_TOKEN:"],
  ]
    .map((start) => `X ${start}${body}`)
    .concat(`bob:${body}@host`, `https://${body}@host`, `token: ${body}`);
  const spaced = ["Authorization: token ", "X-Api-Key: ", "PRIVATE-TOKEN: ", "password: ", "PASSWORD = '", "secret: "]
    .concat("curl --user bob:", "curl -u bob:")
    .map((start) => `${start}swordfish was sent`);
  test.each(spaced)("shows not even a plain word in %s", (line) =>
    expect(redactor()(line)).toBe(line.replace("swordfish", "[hidden]")),
  );
  test.each(shaped)("shows no secret that it was never given, in %s", (line) =>
    expect(redactor()(line)).not.toContain(body),
  );

  test("of a sealed job is hidden alike", async () => {
    const cases = [
      ...fc.sample(password, { ...seeded, numRuns: 20 }).map((value) => [value, quotings.map((quote) => quote(value))]),
      ...parts.map(([value, part]) => [value, [part]]),
      ["/usr/lib", [...shaped, ...spaced, "/usr/lib"]],
      ...[...slashed, "/dev/no-such-device"].map((value) => [value, [value]]),
    ];
    const script = `import json, sys
from capture.sealed.mask import localized, mask, unmatched
rules, cases = json.load(sys.stdin)
hidden = lambda value, lines: [*map(mask(rules, [*unmatched(localized(rules), "logged", "env.ANY", value)]), lines)]
print(json.dumps([hidden(*case) for case in cases]))`;
    const input = JSON.stringify([secrecyRules(), cases]);
    const { stdout } = await execa("python3", ["-Bc", script], { input, cwd: packageFile("") });
    expect(JSON.parse(stdout)).toEqual(cases.map(([ANY, lines]) => lines.map(redactor({ env: { ANY } }))));
  });
});
