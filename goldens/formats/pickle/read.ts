import { printable } from "../../../harness/format.ts";
import { Malformed } from "../input.ts";
import { exactly } from "../value.ts";
import type { Cursor } from "./cursor.ts";

/** What stands in for a name that a pickle may mention. `call` is our own code: nothing of Python's runs. */
export interface Global {
  name: string;
  call?(args: unknown[]): unknown;
  /** What its result weighs, in plain values, where that is much more than a dict does. */
  cost?: number;
}

export interface PickleRules {
  globals: ReadonlyMap<string, Global>;
  /** Gives a half-made object its state. */
  build(object: unknown, state: unknown): void;
  persistent(id: unknown): unknown;
}

const largestDict = 500_000;

export const malformedPickle = (problem: string) => new Malformed(`its pickle is malformed: ${problem}`);

export function callGlobal(target: unknown, args: unknown): unknown {
  const { call } = (target ?? {}) as Global;
  if (!call || !Array.isArray(args)) throw malformedPickle("it calls something that cannot be called");
  return call(args);
}

function setItems(dict: unknown, items: unknown[]): unknown {
  if (!(dict instanceof Map) || items.length % 2) throw malformedPickle("it sets items of something that is no dict");
  if (dict.size + items.length / 2 > largestDict) throw new Malformed("a dict is over the limit of 500,000 keys");
  for (let index = 0; index < items.length; index += 2) dict.set(items[index], items[index + 1]);
  return dict;
}

function append(list: unknown, items: unknown[]): void {
  if (!Array.isArray(list)) throw malformedPickle("it appends to something that is no list");
  for (const item of items) list.push(item);
}

/** Reads one pickle of protocol 1 to 5, and leaves the cursor after it. */
export function readPickle(cursor: Cursor, rules: PickleRules): unknown {
  const stack: unknown[] = [];
  const marks: number[] = [];
  const memo: unknown[] = [];
  const need = (count: number) => {
    if (stack.length < count) throw malformedPickle("it takes from an empty stack");
    return stack.length - count;
  };
  const top = () => stack[need(1)];
  const pop = () => {
    need(1);
    return stack.pop();
  };
  const take = (start: number | undefined) => {
    if (start === undefined) throw malformedPickle("a mark is missing");
    cursor.spend(3);
    return stack.splice(start);
  };
  const dict = (items: unknown[]) => {
    cursor.spend(12);
    return setItems(new Map(), items);
  };
  const lookUp = (module: unknown, name: unknown) => {
    if (typeof module !== "string" || typeof name !== "string") throw malformedPickle("a name is not text");
    const path = `${module.slice(0, 100)}.${name.slice(0, 100)}`;
    const found = rules.globals.get(path);
    if (found) return found;
    throw new Malformed(
      `its pickle names ${printable(path)}, which is not on the allow-list. Save only tensors, arrays, numbers, strings, lists and dicts`,
    );
  };
  const put = (index: number) => {
    if (index > memo.length + 1) throw malformedPickle("its memo skips ahead");
    memo[index] = top();
  };
  const get = (index: number) => {
    if (memo[index] === undefined) throw malformedPickle("it refers to a value that it never stored");
    return memo[index];
  };
  const reduce = (args: unknown) => {
    // A pickle can hand one large value to any number of calls, and each call may copy it.
    if (Array.isArray(args))
      for (const arg of args)
        cursor.spend(Array.isArray(arg) ? arg.length : typeof arg === "string" ? arg.length / 16 : 1);
    cursor.spend((top() as Global | null)?.cost ?? 12);
    return callGlobal(pop(), args);
  };

  for (;;) {
    cursor.spend(1);
    const opcode = cursor.unsigned(1);
    // biome-ignore format: one opcode a line reads as the table that it is.
    switch (opcode) {
      case 0x28: marks.push(stack.length); break; // MARK
      case 0x29: case 0x5d: case 0x8f: stack.push(take(stack.length)); break; // EMPTY_TUPLE, EMPTY_LIST, EMPTY_SET
      case 0x2e: return pop(); // STOP
      case 0x30: pop(); break; // POP
      case 0x31: take(marks.pop()); break; // POP_MARK
      case 0x42: stack.push(cursor.blob(cursor.unsigned(4))); break; // BINBYTES
      case 0x43: stack.push(cursor.blob(cursor.unsigned(1))); break; // SHORT_BINBYTES
      case 0x47: stack.push(cursor.double()); break; // BINFLOAT
      case 0x49: case 0x4c: stack.push(parseInteger(cursor.line())); break; // INT, LONG
      case 0x4a: stack.push(cursor.signed(4)); break; // BININT
      case 0x4b: stack.push(cursor.unsigned(1)); break; // BININT1
      case 0x4d: stack.push(cursor.unsigned(2)); break; // BININT2
      case 0x4e: stack.push(null); break; // NONE
      case 0x51: stack.push(rules.persistent(pop())); cursor.spend(6); break; // BINPERSID
      case 0x52: case 0x81: stack.push(reduce(pop())); break; // REDUCE, NEWOBJ
      case 0x54: case 0x58: stack.push(cursor.text(cursor.unsigned(4))); break; // BINSTRING, BINUNICODE
      case 0x55: case 0x8c: stack.push(cursor.text(cursor.unsigned(1))); break; // their SHORT_ forms
      case 0x61: { const item = pop(); append(top(), [item]); break; } // APPEND
      case 0x62: { const state = pop(); cursor.spend(24); rules.build(top(), state); break; } // BUILD
      case 0x63: stack.push(lookUp(cursor.line(), cursor.line())); break; // GLOBAL
      case 0x64: stack.push(dict(take(marks.pop()))); break; // DICT
      case 0x65: case 0x90: { const items = take(marks.pop()); append(top(), items); break; } // APPENDS, ADDITEMS
      case 0x68: stack.push(get(cursor.unsigned(1))); break; // BINGET
      case 0x69: throw malformedPickle(`it makes an instance of ${lookUp(cursor.line(), cursor.line()).name}`); // INST
      case 0x6a: stack.push(get(cursor.unsigned(4))); break; // LONG_BINGET
      case 0x6c: case 0x74: case 0x91: stack.push(take(marks.pop())); break; // LIST, TUPLE, FROZENSET
      case 0x71: put(cursor.unsigned(1)); break; // BINPUT
      case 0x72: put(cursor.unsigned(4)); break; // LONG_BINPUT
      case 0x73: { const items = take(need(2)); setItems(top(), items); break; } // SETITEM
      case 0x75: { const items = take(marks.pop()); setItems(top(), items); break; } // SETITEMS
      case 0x7d: stack.push(dict([])); break; // EMPTY_DICT
      case 0x80: cursor.take(1); break; // PROTO
      case 0x85: case 0x86: case 0x87: stack.push(take(need(opcode - 0x84))); break; // TUPLE1 to TUPLE3
      case 0x88: case 0x89: stack.push(opcode === 0x88); break; // NEWTRUE, NEWFALSE
      case 0x8a: stack.push(cursor.signed(cursor.unsigned(1))); break; // LONG1
      case 0x8e: case 0x96: stack.push(cursor.blob(cursor.unsigned(8))); break; // BINBYTES8, BYTEARRAY8
      case 0x93: { const name = pop(); stack.push(lookUp(pop(), name)); cursor.spend(6); break; } // STACK_GLOBAL
      case 0x94: put(memo.length); break; // MEMOIZE
      case 0x95: cursor.take(8); break; // FRAME
      default: throw malformedPickle(`opcode 0x${opcode.toString(16)} has no place in a tensor file`);
    }
  }
}

/** Protocol 1 spells the booleans as `01` and `00`. */
function parseInteger(text: string): number | bigint | boolean {
  if (!/^-?\d+L?$/.test(text)) throw malformedPickle("an integer is not a number");
  return text === "01" || text === "00" ? text === "01" : exactly(BigInt(text.replace("L", "")));
}
