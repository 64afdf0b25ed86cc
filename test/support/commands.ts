/** The lines of a log that GitHub's, Azure's or Buildkite's runner would obey. */
export const obeyed = (log: string) => log.split(/[\r\n]/).filter((line) => /^[\s\x85]*::|##\w*\[|^--- /.test(line));
