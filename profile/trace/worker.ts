import { serve } from "../../harness/thread.ts";
import { analyseRank } from "./analyse-rank.ts";

serve(analyseRank);
