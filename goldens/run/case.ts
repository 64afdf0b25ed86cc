/** One prompt. Rows at positions from `promptLength` on come from decode steps. */
export interface Case {
  name: string;
  promptIds?: number[];
  promptLength: number;
}
