import { blockName } from "../../goldens/run/block-id.ts";
import { ranges } from "../../harness/format.ts";
import type { Exchange } from "../engine/exchange.ts";
import { behindGaps, layersOf, unknownStream, type Window } from "../plan/window.ts";
import type { Recording } from "../recording.ts";
import { type PinnedPass, pinnedPass } from "./pinned.ts";

/** Behind an absent layer whose part of the stream nobody supplies, what arrives at a block means nothing, and is not kept. */
export function pinnedPassInWindow(recording: Recording, pass: PinnedPass, window: Window | undefined): Exchange {
  const exchange = pinnedPass(recording, pass);
  if (!window || window.supplied) return exchange;
  const { blocks } = pass.into ?? recording.eager;
  return {
    ...exchange,
    async onRows(reply) {
      const [blindFrom = Infinity] = behindGaps(layersOf(blocks.values()));
      const blind = pass.wanted.filter(({ layer }) => layer >= blindFrom);
      if (blind.some((block) => blockName(block) === reply.block)) {
        recording.note(
          `what arrives at layer ${ranges(layersOf(blind))} is not judged, since earlier layers were not loaded, and ${unknownStream}`,
        );
        for (const roles of Object.values(reply.rows))
          for (const role of Object.keys(roles)) if (/^(arrival|between)/.test(role)) delete roles[role];
      }
      await exchange.onRows?.(reply);
    },
  };
}
