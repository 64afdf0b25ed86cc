import { serve } from "../../harness/thread.ts";
import { crc32Of } from "./crc.ts";

serve(crc32Of);
