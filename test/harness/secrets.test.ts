import { execa } from "execa";
import { expect, test } from "vitest";
import { packageFile } from "../../harness/package.ts";
import { redactor, secretPatterns, splitSecrets, withoutSecrets } from "../../harness/secrets.ts";

test("secrets are hidden by name and by shape, and token counts are not", () => {
  const settings = { hf_token: "abcdefgh", max_num_batched_tokens: 8, tokenizer: "t", model: "https://me:pw@host/m" };
  expect(withoutSecrets(settings)).toEqual({ ...settings, hf_token: "[hidden]", model: "https://[hidden]@host/m" });
  expect(redactor(settings)(`abcdefgh hf_${"x".repeat(30)} Bearer zzz`)).toBe("[hidden] [hidden] Bearer [hidden]");
});

const open = { hf_overrides: { eos_token_id: [100001, 2] }, seed: 1 };
const log = ["first-dummy", "second-dummy", "100001"];

test.each([
  { api_key: ["first-dummy", "second-dummy"] },
  { loader: { password: "first-dummy", stores: [{ secret: "second-dummy" }] } },
  { PRIVATE_KEY: "first-dummy\r\n  second-dummy\n" },
])("%j is kept out of logs and files, by a sealed job too", async (secret) => {
  const settings = { ...open, ...secret };
  const shown = ["[hidden]", "[hidden]", "100001"];
  expect(log.map(redactor(settings))).toEqual(shown);
  expect(JSON.stringify(withoutSecrets(settings))).not.toContain("dummy");
  expect(splitSecrets(settings)).toEqual({ open, secret });
  const script = `import json, sys
from capture.sealed.secrets import Secrets
patterns, settings, log = json.load(sys.stdin)
secrets = Secrets(patterns, settings)
print(json.dumps([secrets.without(settings), [*map(secrets.hide, log)]]))`;
  const input = JSON.stringify([secretPatterns, settings, log]);
  const { stdout } = await execa("python3", ["-Bc", script], { input, cwd: packageFile("") });
  expect(JSON.parse(stdout)).toEqual([open, shown]);
});

test.each([
  "GH_PAT",
  "DB_PASS",
  "MYSQL_PWD",
  "PGPASSWORD",
  "SSHPASS",
  "SLACK_WEBHOOK_URL",
  "SECRET_VALUE",
  "HF_TOKEN_2",
  "accessToken",
])("%s names a secret", (name) => expect(redactor({ [name]: "dummy-value" })("is dummy-value")).toBe("is [hidden]"));

test.each([
  "PWD",
  "OLDPWD",
  "SSH_AUTH_SOCK",
  "post_grad_custom_post_pass",
  "pre_grad_custom_pass",
  "SECRETS_DIR",
  "pass_config",
  "tokenizer_mode",
])("%s names none", (name) => expect(splitSecrets({ [name]: "plain-value" }).secret).toEqual({}));

test("tokens are known by their shape under any name, and paths are left alone", () => {
  const body = "a1".repeat(18);
  const shapes = [
    "ghp_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "sk-",
    "https://hooks.slack.com/services/",
    "a;AccountKey=",
    "b?sig=",
    "--api-key '",
    'Bearer "',
  ];
  for (const start of shapes) expect(redactor()(`X=${start}${body}`)).not.toContain(body);
  const plain = `/models/sk-${body} task-${body}`;
  expect(redactor()(plain)).toBe(plain);
});
