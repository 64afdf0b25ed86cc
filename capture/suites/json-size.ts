/** Measures JSON as it arrives. Parsing takes many times the text's memory, so too much must be refused before. */
export class JsonSize {
  /** Of the outermost list. */
  entries = 1;
  /** Where that list's first entry ends, once a second has begun. */
  firstEnd = 0;
  values = 0;
  /** The most values in one of that list's entries. */
  widest = 0;
  #inEntry = 0;
  #read = 0;
  #depth = 0;
  #isList = false;
  #inString = false;
  #escaped = false;

  add(text: string): this {
    for (let at = 0; at < text.length; at++) {
      const character = text[at];
      if (this.#escaped) this.#escaped = false;
      else if (character === '"') this.#inString = !this.#inString;
      else if (this.#inString) this.#escaped = character === "\\";
      else if (character === "]" || character === "}") this.#depth--;
      else if (character === "," || character === "[" || character === "{") this.#beginValue(character, at);
    }
    this.#read += text.length;
    return this;
  }

  #beginValue(mark: string, at: number): void {
    if (mark !== ",") {
      if (this.#depth++ === 0) this.#isList = mark === "[";
    } else if (this.#depth === 1 && this.#isList) {
      this.entries++;
      this.firstEnd ||= this.#read + at;
      this.#inEntry = 0;
    }
    this.values++;
    this.widest = Math.max(this.widest, ++this.#inEntry);
  }
}
