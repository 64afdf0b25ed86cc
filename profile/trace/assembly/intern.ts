// Gives each distinct run of bytes a number. A record is its number, hash, length and bytes; a slot points to a record.

declare function onText(address: usize, length: usize): void;

const recordHeader: usize = 12;
let capacity: u32 = 1024;
let slots = heap.alloc(capacity * 4);
let used: u32 = 0;

export function intern(start: usize, length: usize): u32 {
  const hash = hashOf(start, length);
  for (let slot = hash; load<usize>(addressOf(slot)) !== 0; slot++) {
    const record = load<usize>(addressOf(slot));
    if (
      load<u32>(record, 4) === hash &&
      load<usize>(record, 8) === length &&
      same(record + recordHeader, start, length)
    )
      return load<u32>(record);
  }
  return add(start, length, hash);
}

function addressOf(slot: u32): usize {
  return slots + (slot & (capacity - 1)) * 4;
}

function add(start: usize, length: usize, hash: u32): u32 {
  const record = heap.alloc(recordHeader + length + 8);
  store<u32>(record, used);
  store<u32>(record, hash, 4);
  store<usize>(record, length, 8);
  memory.copy(record + recordHeader, start, length);
  place(record);
  onText(record + recordHeader, length);
  if (++used * 2 > capacity) grow();
  return used - 1;
}

function place(record: usize): void {
  let slot = load<u32>(record, 4);
  while (load<usize>(addressOf(slot)) !== 0) slot++;
  store<usize>(addressOf(slot), record);
}

function grow(): void {
  const old = slots;
  const oldEnd = old + capacity * 4;
  capacity *= 2;
  slots = heap.alloc(capacity * 4);
  for (let slot = old; slot < oldEnd; slot += 4) if (load<usize>(slot) !== 0) place(load<usize>(slot));
}

function hashOf(start: usize, length: usize): u32 {
  let hash: u64 = length;
  for (let offset: usize = 0; offset < length; offset += 8)
    hash = (rotl<u64>(hash, 29) ^ wordAt(start + offset, length - offset)) * 0x2545f4914f6cdd1d;
  return <u32>(((hash ^ (hash >> 32)) * 0x2545f4914f6cdd1d) >> 32);
}

function same(left: usize, right: usize, length: usize): bool {
  for (let offset: usize = 0; offset < length; offset += 8)
    if (wordAt(left + offset, length - offset) !== wordAt(right + offset, length - offset)) return false;
  return true;
}

/** Up to eight bytes, of which only the first `length` count. */
function wordAt(at: usize, length: usize): u64 {
  return length >= 8 ? load<u64>(at) : load<u64>(at) << (64 - 8 * <u64>length);
}
