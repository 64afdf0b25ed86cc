#!/usr/bin/env bash
# The gate of the GitHub Action. Its inputs arrive as variables, so that the shell never reads them as code.
set -euo pipefail

goldens() { node "$GITHUB_ACTION_PATH/dist/cli.js" "$@"; }
refuse() {
  echo "goldens: $1" >&2
  return 2
}

gate() {
  if [[ -n $INPUT_CANDIDATE && -z $INPUT_GOLDEN ]]; then
    refuse "the input candidate needs the input golden" || return
  fi
  local options=(${INPUT_LAYERS:+"--layer=$INPUT_LAYERS"} --json "$reports/result.json" --junit "$reports/junit.xml"
    --markdown "$reports/summary.md" --html "$reports/report.html")
  case ${INPUT_TOKENS_ONLY:-false} in
    true) options+=(--tokens-only) ;;
    false) ;;
    *) refuse "the input tokens-only is true or false" || return ;;
  esac
  case $INPUT_REPLAY in
    true) goldens check "${options[@]}" ${INPUT_CANDIDATE:+"--out=$INPUT_CANDIDATE"} \
      ${INPUT_TARGET:+"--target=$INPUT_TARGET"} -- ${INPUT_GOLDEN:+"$INPUT_GOLDEN"} ;;
    false) goldens compare "${options[@]}" -- ${INPUT_GOLDEN:+"$INPUT_GOLDEN"} ${INPUT_CANDIDATE:+"$INPUT_CANDIDATE"} ;;
    *) refuse "the input replay is true or false" ;;
  esac
}

mkdir -p -- "$INPUT_REPORTS"
reports=$(cd -- "$INPUT_REPORTS" && pwd)
rm -f "$reports"/{result.json,junit.xml,summary.md,report.html}

# The runner obeys log lines such as ::error::, and the log quotes prompts and tokens.
resume=$(node -p 'crypto.randomUUID()')
echo "::stop-commands::$resume"
status=0
gate 2>&1 || status=$?
echo "::$resume::"

verdicts=(pass fail error inconclusive)
verdict=${verdicts[status]:-error}
if [[ $verdict == error || ! -f $reports/summary.md ]]; then
  verdict=error status=2
  printf '<!-- goldens compare -->\n\n## ERROR: the runs could not be compared\n\nThe log says why.\n' > "$reports/summary.md"
fi
cat "$reports/summary.md" >> "$GITHUB_STEP_SUMMARY"
printf 'verdict=%s\nreports=%s\n' "$verdict" "$reports" >> "$GITHUB_OUTPUT"
exit "$status"
