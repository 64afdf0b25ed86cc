// Gives each distinct run of bytes, none of them zero, a number. A slot holds a key, the number, and the address of a
// record of length and bytes. Up to eight bytes are their own key, which spares the look at their record.

declare function onText(address: usize, length: usize): void;

const slotBytes: usize = 16;
const recordHeader: usize = 4;
const fetched = memory.data(4);
let capacity: usize = 1024;
let slots = heap.alloc(capacity * slotBytes);
let used: usize = 0;

export function intern(start: usize, length: usize): u32 {
  const key = keyOf(start, length);
  let place = homeOf(key);
  for (; recordAt(place) !== 0; place++) {
    const slot = addressOf(place);
    if (load<u64>(slot) === key && (length <= 8 || holds(recordAt(place), start, length))) return load<u32>(slot, 8);
  }
  return add(addressOf(place), key, start, length);
}

/** Fetches the slot that `intern` will need. Calls in a row wait for memory together, where `intern` waits for each. */
export function prefetch(start: usize, length: usize): void {
  store<usize>(fetched, recordAt(homeOf(keyOf(start, length))));
}

/** Only the key of a longer run has a first byte of zero and a second that is not. */
function keyOf(start: usize, length: usize): u64 {
  return length > 8 ? (hashOf(start, length) << 16) | 0x100 : wordAt(start, length);
}

function homeOf(key: u64): usize {
  return <usize>(((key ^ (key >> 32)) * 0x2545f4914f6cdd1d) >> 32);
}

function addressOf(place: usize): usize {
  return slots + (place & (capacity - 1)) * slotBytes;
}

function recordAt(place: usize): usize {
  return load<usize>(addressOf(place), 12);
}

function add(slot: usize, key: u64, start: usize, length: usize): u32 {
  const record = heap.alloc(recordHeader + length + 8);
  store<usize>(record, length);
  memory.copy(record + recordHeader, start, length);
  store<u64>(slot, key);
  store<u32>(slot, used, 8);
  store<usize>(slot, record, 12);
  onText(record + recordHeader, length);
  if (++used * 2 > capacity) grow();
  return <u32>used - 1;
}

function grow(): void {
  const old = slots;
  const oldEnd = old + capacity * slotBytes;
  capacity *= 2;
  slots = heap.alloc(capacity * slotBytes);
  for (let slot = old; slot < oldEnd; slot += slotBytes) {
    if (load<usize>(slot, 12) === 0) continue;
    let place = homeOf(load<u64>(slot));
    while (recordAt(place) !== 0) place++;
    v128.store(addressOf(place), v128.load(slot));
  }
}

function hashOf(start: usize, length: usize): u64 {
  let hash: u64 = length;
  for (let offset: usize = 0; offset < length; offset += 8)
    hash = (rotl<u64>(hash, 29) ^ wordAt(start + offset, length - offset)) * 0x2545f4914f6cdd1d;
  return hash ^ (hash >> 32);
}

function holds(record: usize, start: usize, length: usize): bool {
  if (load<usize>(record) !== length) return false;
  for (let offset: usize = 0; offset < length; offset += 8)
    if (wordAt(record + recordHeader + offset, length - offset) !== wordAt(start + offset, length - offset))
      return false;
  return true;
}

/** Up to eight bytes, of which only the first `length` count. */
function wordAt(at: usize, length: usize): u64 {
  return load<u64>(at) & select<u64>(u64.MAX_VALUE, ((<u64>1) << (8 * <u64>length)) - 1, length >= 8);
}
