"""The part of MessagePack that requests and replies use. A machine with only torch and transformers has no codec."""

import io
import struct
from typing import IO, Any

CONSTANTS = {0xC0: None, 0xC2: False, 0xC3: True}
NUMBERS = dict(zip(range(0xCA, 0xD4), "fdBHIQbhiq", strict=True))
#: By first byte: the kind of value, and the format of its length.
SIZED = {
    **{0xC4 + at: (bytes, code) for at, code in enumerate("BHI")},
    **{0xD9 + at: (str, code) for at, code in enumerate("BHI")},
    **{0xDC + at: (list, code) for at, code in enumerate("HI")},
    **{0xDE + at: (dict, code) for at, code in enumerate("HI")},
}


def frame(message: Any) -> bytes:
    pieces: list[bytes] = []
    encode(message, pieces)
    return b"".join([struct.pack("<I", sum(map(len, pieces))), *pieces])


def read_frame(stream: IO[bytes]) -> bytes | None:
    """One message with its length in front, or None where the stream ends before it does."""
    header = stream.read(4)
    if len(header) < 4:
        return None
    (length,) = struct.unpack("<I", header)
    body = stream.read(length)
    return header + body if len(body) == length else None


def unframe(data: bytes) -> Any:
    stream = io.BytesIO(data)
    stream.seek(4)
    return decode(stream)


def encode(value: Any, pieces: list[bytes]) -> None:
    if value is None or isinstance(value, bool):
        pieces.append({None: b"\xc0", False: b"\xc2", True: b"\xc3"}[value])
    elif isinstance(value, int):
        pieces.append(struct.pack(">Bi", 0xD2, value) if abs(value) < 2**31 else struct.pack(">Bq", 0xD3, value))
    elif isinstance(value, float):
        pieces.append(struct.pack(">Bd", 0xCB, value))
    elif isinstance(value, str | bytes):
        first, data = (0xDB, value.encode(errors="replace")) if isinstance(value, str) else (0xC6, value)
        pieces += [struct.pack(">BI", first, len(data)), data]
    elif isinstance(value, dict):
        pieces.append(struct.pack(">BI", 0xDF, len(value)))
        for key, item in value.items():
            encode(key, pieces)
            encode(item, pieces)
    elif isinstance(value, list | tuple | set):
        pieces.append(struct.pack(">BI", 0xDD, len(value)))
        for item in value:
            encode(item, pieces)
    else:
        raise TypeError(f"cannot send a {type(value).__name__}")


def decode(stream: IO[bytes]) -> Any:
    first = stream.read(1)[0]
    if first < 0x80 or first >= 0xE0:
        return first if first < 0x80 else first - 0x100
    if first in CONSTANTS:
        return CONSTANTS[first]
    if first in NUMBERS:
        return number(stream, NUMBERS[first])
    kind: type
    if first < 0xC0:
        kind, length = (str, first & 0x1F) if first >= 0xA0 else (list if first >= 0x90 else dict, first & 0x0F)
    else:
        kind, length = SIZED[first][0], number(stream, SIZED[first][1])
    if kind is list:
        return [decode(stream) for _ in range(length)]
    if kind is dict:
        return {decode(stream): decode(stream) for _ in range(length)}
    return stream.read(length) if kind is bytes else stream.read(length).decode()


def number(stream: IO[bytes], code: str) -> Any:
    return struct.unpack(f">{code}", stream.read(struct.calcsize(f">{code}")))[0]
