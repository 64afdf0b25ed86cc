import type { Segment } from "../../run/call-layout.ts";
import { rowsIn } from "../../run/rows.ts";
import { unpaddedLength } from "./padding.ts";

interface Prompt {
  next: number;
  /** The index of the last call that it was in. */
  lastCall: number;
}

/** Splits each call's rows among the prompts, following each prompt from call to call by its next position. */
export function trackPrompts(calls: Int32Array[]): Segment[][] {
  const prompts: Prompt[] = [];
  /** Prompt numbers, those of the latest call first. Old ones drop out, which keeps the search short. */
  let recent: number[] = [];
  const buffer: number[] = [];

  const tracked: Segment[][] = [];

  /** A 0 that was taken for padding is a prompt's first token after all, if the next call goes on from it. */
  function reclaim(call: number): number | undefined {
    const from = rowsIn(tracked[call]);
    if (calls[call]?.[from] !== 0) return undefined;
    const prompt = prompts.push({ next: 1, lastCall: call }) - 1;
    tracked[call]!.push({ prompt, from, positions: calls[call].subarray(from, from + 1) });
    return prompt;
  }

  for (const [call, positions] of calls.entries()) {
    const waiting = (test: (prompt: Prompt) => boolean) =>
      recent.find((number) => prompts[number]!.lastCall < call && test(prompts[number]!));
    const awaited = recent.flatMap((number) => (prompts[number]!.lastCall === call - 1 ? prompts[number]!.next : []));
    const continues = waiting(({ next }) => next === positions[0]) !== undefined;
    const rows = unpaddedLength({ positions, buffer, awaited, continues, following: calls[call + 1] });
    const starts: { prompt: number; from: number }[] = [];

    const ownerOf = (row: number, position: number): number | undefined => {
      const current = starts.at(-1);
      const next = current ? prompts[current.prompt]!.next : Number.NaN;
      // In a batch of decode rows, two prompts at neighbouring positions look like one.
      const afterDecodeRow = current?.from === row - 1 && position > 1;
      if (position === next)
        return (
          (afterDecodeRow ? waiting((p) => p.next === next && p.lastCall === call - 1) : undefined) ?? current!.prompt
        );
      if (position === 0) return undefined;
      // Some calls or rows may not have been dumped, so a prompt can skip ahead.
      const skipping = position > next ? current!.prompt : undefined;
      const latest = recent[0] === undefined ? -1 : prompts[recent[0]]!.lastCall;
      return (
        waiting((p) => p.next === position) ??
        (position === 1 ? reclaim(call - 1) : undefined) ??
        skipping ??
        waiting((p) => p.next < position && p.lastCall >= Math.min(latest, call - 1))
      );
    };

    for (let row = 0; row < rows; row++) {
      const position = positions[row]!;
      const prompt = ownerOf(row, position) ?? prompts.push({ next: 0, lastCall: call }) - 1;
      if (starts.at(-1)?.prompt !== prompt) starts.push({ prompt, from: row });
      prompts[prompt]!.next = position + 1;
      prompts[prompt]!.lastCall = call;
      buffer[row] = position;
    }
    recent = [...new Set([...starts.map(({ prompt }) => prompt), ...recent])].slice(0, 1024);
    tracked[call] = starts.map(({ prompt, from }, index) => ({
      prompt,
      from,
      positions: positions.subarray(from, starts[index + 1]?.from ?? rows),
    }));
  }
  return tracked;
}
