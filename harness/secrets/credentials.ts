// What gives a credential away. Nothing is stored because it escapes these patterns: they only overrule `known.ts`, as
// for VLLM_API_KEY, and catch secrets that goldens was never given, such as one that a build reads from a file.
import { anyOf, notAfter } from "./patterns.ts";

const start = "(?<![a-z0-9])";
const end = "(?![\\w-])";

const password = /pass(?:word|wd|phrase|code)/;
const namedKey = /(?:api|access|private)[_-]?key/;
// torch.compile's passes are settings.
const pass = `(?:${notAfter("pre post custom fusion inductor graph forward backward")}_|ssh|pg|db)pass`;
const key = `${notAfter("cache_ sort_ hash_ dispatch_ primary_ partition_")}keys?`;
const shortWord = `${start}(?<!per[_-])${anyOf("token authorization cookie auth creds? jwt dsn pat pw pin", key)}`;
const joinedWord = /(?:access|auth|api)token|_pwd/;

/** Surely a credential's. Matches from some point of a name to its end. */
export const credentialName = `${anyOf(
  `${anyOf("secret webhook credential", password, namedKey)}[\\w-]*${notAfter("_dir _path _file")}`,
  `${shortWord}(?:[_-](?:key|\\d+))?`,
  joinedWord,
  pass,
)}${end}`;

const settingPhrase = anyOf(
  /token_(?:ids|threshold|budgets?|tree|limit|count|len|length|size)/,
  /key_(?:value|heads?|dim|length|size|multiplier)|pw_out|pin_memory|pass_config/,
);

/** Perhaps a credential's, wherever it stands in a name: `TOKEN_PROD`, `VLLM_AUTH_MODE`. */
export const credentialWord = anyOf(
  "secret webhook credential",
  password,
  namedKey,
  `(?!_?${settingPhrase}(?![a-z]))${anyOf(shortWord, joinedWord, pass, `(?<!\\w)pass ${start}(?:oauth|t?otp|sas|sk|vault)`)}(?![a-z])`,
);

/** A key that holds data, as in `{"bob:hunter22": true}`, and so is judged like a value. */
export const dataKey = /[:@=]|(?=[a-z]*\d)[a-z0-9]{20}/.source;

const unlessBlank = `(?!(?:none|null|true|false|[01])\\b|[<$[{'"])`;
const value = `(?:[^\\s'"]|['"](?=[^\\s,:})\\]'"]))+`;
const spaced = `(?: ?: | = ?)[ \\t]*["']?`;
/** How a message about a name starts, or a header whose secret follows. */
const opening = anyOf("invalid expected give no not is must permission Bearer Basic token Api-?Key Negotiate");
/** Prose and source code use the other names too: `unexpected token: x`, `key = name`. */
const unmistakable = anyOf(
  `${anyOf(password, namedKey, "(?<![a-z]\\x20)secret")}[\\w-]*${notAfter("_dir _path _file")}`,
  /(?:access|auth|api|private|hf|job|session|security|refresh|vault)[_-]?token|authorization|cookie/,
  pass,
);

/** The first group of each is what stays. */
export const credentialShapes = [
  /()(?:\b(?:hf|gh[pousr])_[a-z0-9]{20,}\b|\b(?:AKIA|ASIA)[a-z0-9]{16}\b)/.source,
  /()(?<![\w/.-])(?:github_pat_|glpat-|xox[abprs]-|nvapi-|sk-)[\w-]{20,}/.source,
  // A URL's user and password, with a scheme or without. An image's digest also follows an @, and a rank a time or a device.
  /(:\/\/)(?:[^\s/:"']+:(?!\d+\/)[^\s"]{1,500}|[^\s/]+)(?=@(?!sha256:))/.source,
  /()(?<![\w.%+/:-])[\w.%+-]+:(?!\/\/|\d\d?(?::\d\d[\d.,]*Z?)?@)[^\s/"]{1,500}(?=@(?!sha256:)[\w[])/.source,
  /(\?[\w.-]+=|hooks\.slack\.com\/|AccountKey=|X-Amz-Signature=)[^\s'"]+/.source,
  /(\bBearer |\bAuthorization\W{1,4}(?:Basic|token|Api-?Key|Negotiate) |\bsshpass -p ?)\S*[^\s'"]/.source,
  `((?<![\\w-])--[\\w-]*?${credentialName} )(?!-)\\S*[^\\s'"]`,
  /((?<![\w-])(?:--(?:proxy-)?user[ =]|-u ?)["']?[a-z][\w.@-]*:)(?!\/\/)\S*[^\s'"]/.source,
  // A bare `key=` is Python's, or this program's help.
  `((?!\\bkeys?\\b)${credentialName}(?:=|:(?=\\w)|["']: ?(?=["']))["']?)${unlessBlank}${value}`,
  `(${unmistakable}${spaced})${unlessBlank}(?!${opening} )${value}`,
  `((?!\\bkeys?\\b)${credentialName}${spaced})(?=[\\w+/-]*?(?=[a-z]{0,40}\\d)(?=\\d{0,40}[a-z])[a-z\\d]{8})[\\w+/-]+=*(?![\\w.([])`,
];
