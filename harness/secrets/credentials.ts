// What gives a credential away. Nothing is stored because it escapes these patterns: they only overrule `known.ts`, as
// for VLLM_API_KEY, and catch secrets that goldens was never given, such as one that a build reads from a file.
import { anyOf } from "./patterns.ts";

const start = "(?<![a-z0-9])";
const end = "(?![\\w-])";

/** Matches from some point of a name to its end. */
export const credentialName = `${anyOf(
  /(?:secret|pass(?:word|wd|phrase)|webhook|credential|(?:api|access|private)[_-]?key)[\w-]*(?<!_dir)(?<!_path)(?<!_file)/,
  `${start}(?<!per[_-])${anyOf("token authorization cookie keys? auth creds? jwt dsn pat pw pin")}(?:[_-](?:key|\\d+))?`,
  /(?:access|auth|api)token|_pwd/,
  // torch.compile's passes are settings.
  /(?<!pre)(?<!post)(?<!custom)(?:_|ssh)pass/,
)}${end}`;

/** The first group of each is what stays. */
export const credentialShapes = [
  /()(?:\b(?:hf|gh[pousr])_[a-z0-9]{20,}\b|\b(?:AKIA|ASIA)[a-z0-9]{16}\b)/.source,
  /()(?<![\w/.-])(?:github_pat_|glpat-|xox[abprs]-|nvapi-|sk-)[\w-]{20,}/.source,
  // A URL's user and password, with a scheme or without. An image's digest also follows an @.
  /(:\/\/)(?:[^\s/:"']+:(?!\d+\/)[^\s"]{1,500}|[^\s/]+)(?=@(?!sha256:))/.source,
  /()(?<![\w.%+/:-])[\w.%+-]+:(?!\/\/)[^\s/"]{1,500}(?=@(?!sha256:)[\w[])/.source,
  /(\?[\w.-]+=|hooks\.slack\.com\/|AccountKey=|X-Amz-Signature=)[^\s'"]+/.source,
  /(\bBearer |\bAuthorization\W{1,4}Basic |\bsshpass -p ?)\S*[^\s'"]/.source,
  `((?<![\\w-])--[\\w-]*?${credentialName} )(?!-)\\S*[^\\s'"]`,
  // A bare `key=` is Python's, or this program's help.
  `((?!\\bkeys?\\b)${credentialName}(?:=|:(?=\\w)|["']: ?(?=["']))["']?)(?!(?:none|null|true|false|[01])\\b|[<$[{'"])(?:[^\\s'"]|['"](?=[^\\s,:})\\]'"]))+`,
];
