"""The messages in a ROS 1 bag, a ROS 2 database or an MCAP file, in the order written.

Each file is read from the front, without its index, so one left by a crash reads like any other.
"""

import bz2
import errno
import io
import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import lz4.frame
import zstandard
from mcap import records
from mcap.exceptions import McapError
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader, breakup_chunk
from rosbags.rosbag1 import reader as rosbag1

from ...files.errors import InputError
from ..pictures import MAX_RECORD_BYTES, Damaged

BAG, DB3, MCAP, ZSTD = (
    b"#ROSBAG V2.0\n",
    b"SQLite format 3\0",
    b"\x89MCAP0\r\n",
    b"\x28\xb5\x2f\xfd",
)
# What the libraries raise on bytes that are not what they should be.
DAMAGE = (
    *(Damaged, McapError, rosbag1.ReaderError, sqlite3.Error, struct.error, zstandard.ZstdError),
    *(ValueError, LookupError, OverflowError, EOFError, RuntimeError, AssertionError),
)
CUT_SHORT = "The file ends early, as after a crash. Everything before that point was read."
BAD_BLOCK = "A damaged block of the file was left out."

Note = Callable[[str], None]


@dataclass(frozen=True)
class Message:
    topic: str
    type: str  # as ROS 2 spells it: "sensor_msgs/msg/Image"
    data: bytes
    is_ros1: bool
    arrival_s: float = 0.0  # when it was logged


class _Bounded(io.BufferedReader):
    """A damaged length must not be taken for a lack of memory."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > MAX_RECORD_BYTES:
            raise Damaged("a record is too long")
        return super().read(size)


def read_messages(path: Path, note: Note) -> Iterator[Message]:
    read = {BAG: _read_bag, DB3: _read_db3, MCAP: _read_mcap}[_magic(path)]
    try:
        yield from read(path, note)
    except DAMAGE as error:
        if getattr(error, "sqlite_errorname", "").startswith("SQLITE_IOERR"):
            raise OSError(errno.EIO, "Input/output error") from error
        note(CUT_SHORT)


def count_messages(path: Path, topic: str) -> int:
    """By the file's index; 0 if that is missing."""
    magic = _magic(path)
    try:
        if magic == BAG:
            with rosbag1.Reader(path) as bag:
                return bag.topics[topic].msgcount
        if magic == DB3:
            query = "SELECT count(*) FROM messages JOIN topics t ON t.id = topic_id WHERE name = ?"
            with closing(_connect(path)) as database:
                return database.execute(query, (topic,)).fetchone()[0]
        with path.open("rb") as file:
            summary = SeekingReader(file, record_size_limit=MAX_RECORD_BYTES).get_summary()
        if not summary or not summary.statistics:
            return 0
        counts = summary.statistics.channel_message_counts
        return sum(n for key, n in counts.items() if summary.channels[key].topic == topic)
    except (*DAMAGE, MemoryError, OSError):  # the libraries trust a damaged index's sizes
        return 0


def unzstd(data: bytes) -> bytes:
    with zstandard.ZstdDecompressor().stream_reader(data) as stream:
        stated = zstandard.frame_content_size(data)
        return stream.read(stated if 0 <= stated < MAX_RECORD_BYTES else MAX_RECORD_BYTES)


def is_packed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(ZSTD)) == ZSTD


def unpack(path: Path, to: Path) -> Path:
    """Of a file that `ros2 bag record --compression-mode file` wrote, as much as is sound."""
    with path.open("rb") as packed, to.open("wb") as plain, suppress(zstandard.ZstdError):
        zstandard.ZstdDecompressor().copy_stream(packed, plain)
    return to


def _open(path: Path) -> BinaryIO:
    return _Bounded(path.open("rb", buffering=0))


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(16)
    if not start:
        raise InputError("The file is empty. Copy it again, or give another recording.")
    for magic in (BAG, DB3, MCAP):
        if start.startswith(magic):
            return magic
    raise InputError(
        "This is not a recording. Give a .bag, .db3 or .mcap file, a LiDAR app's export as a "
        "folder or ZIP, or a TUM folder."
    )


def _ros2_name(type_name: str) -> str:
    return type_name if "/msg/" in type_name else type_name.replace("/", "/msg/")


def _read_bag(path: Path, note: Note) -> Iterator[Message]:
    kinds = rosbag1.RecordType
    links: dict[int, tuple[str, str]] = {}
    with _open(path) as file:
        file.seek(len(BAG))
        # A chunk still being written states a size of 0; if plain, its records follow it.
        for header, data in _bag_records(file, path.stat().st_size):
            kind = header.get_uint8("op")
            if kind == kinds.BAGHEADER and not header.get_uint64("index_pos"):
                note(CUT_SHORT)
            try:
                inside = _bag_chunk(header, data) if kind == kinds.CHUNK else [(header, data)]
                for record, body in inside:
                    if record.get_uint8("op") == kinds.CONNECTION:
                        fields = rosbag1.Header.read(
                            io.BytesIO(struct.pack("<I", len(body)) + body)
                        )
                        link = record.get_string("topic"), _ros2_name(fields.get_string("type"))
                        links[record.get_uint32("conn")] = link
                    elif record.get_uint8("op") == kinds.MSGDATA:
                        link = links[record.get_uint32("conn")]
                        yield Message(*link, body, True, record.get_time("time") / 1e9)
            except DAMAGE:
                note(BAD_BLOCK)


def _bag_records(file: BinaryIO, size: int) -> Iterator[tuple[rosbag1.Header, bytes]]:
    def block() -> bytes:
        return rosbag1.read_bytes(file, rosbag1.read_uint32(file))

    while file.tell() < size:
        fields = block()
        yield rosbag1.Header.read(io.BytesIO(struct.pack("<I", len(fields)) + fields)), block()


def _bag_chunk(header: rosbag1.Header, data: bytes) -> Iterator[tuple[rosbag1.Header, bytes]]:
    if (compression := header.get_string("compression")) != "none":
        inflater = {"lz4": lz4.frame.LZ4FrameDecompressor, "bz2": bz2.BZ2Decompressor}[compression]
        try:
            data = inflater().decompress(data, min(header.get_uint32("size") + 1, MAX_RECORD_BYTES))
        except OSError as error:  # bz2's word for damage
            raise Damaged("a chunk is damaged") from error
    return _bag_records(io.BytesIO(data), len(data))


def _connect(path: Path) -> sqlite3.Connection:
    # Opened as immutable, SQLite never rolls a crash's journal back into the user's file.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    database = sqlite3.connect(
        f"{path.resolve().as_uri()}?{mode}", uri=True, check_same_thread=False
    )
    database.execute("PRAGMA writable_schema = ON")  # also reads a file shorter than it claims
    return database


def _read_db3(path: Path, note: Note) -> Iterator[Message]:
    with closing(_connect(path)) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        if not tables >= {"topics", "messages"}:
            raise InputError("This database is not a recording. Give a RealSense or ROS 2 .db3.")
        rows = database.execute("SELECT id, name, type FROM topics")
        topics = {key: (str(name), str(kind)) for key, name, kind in rows}
        query = "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
        for key, arrival_ns, data in database.execute(query):
            try:
                if not (isinstance(data, bytes) and isinstance(arrival_ns, int)):
                    raise Damaged("a row is damaged")
                data = unzstd(data) if data[:4] == ZSTD else data
                yield Message(*topics[key], data, False, arrival_ns / 1e9)
            except DAMAGE:
                note(BAD_BLOCK)


def _read_mcap(path: Path, note: Note) -> Iterator[Message]:
    types: dict[int, str] = {}
    channels: dict[int, records.Channel] = {}
    with _open(path) as file:
        for outer in StreamReader(
            file, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES
        ).records:
            try:
                for record in _mcap_chunk(outer) if isinstance(outer, records.Chunk) else [outer]:
                    if isinstance(record, records.Schema):
                        types[record.id] = _ros2_name(record.name)
                    elif isinstance(record, records.Channel):
                        channels[record.id] = record
                    elif isinstance(record, records.Message):
                        channel, data = channels[record.channel_id], record.data
                        is_ros1 = channel.message_encoding == "ros1"
                        if not is_ros1 and data[:4] == ZSTD:
                            data = unzstd(data)
                        kind = types.get(channel.schema_id, "")
                        yield Message(channel.topic, kind, data, is_ros1, record.log_time / 1e9)
            except DAMAGE:
                if file.tell() < path.stat().st_size:  # or else it is the cut end
                    note(BAD_BLOCK)


def _mcap_chunk(chunk: records.Chunk) -> list[records.McapRecord]:
    # Inflated here, since the library trusts whatever size the compressed bytes state.
    if chunk.compression == "zstd":
        chunk.data = unzstd(chunk.data)
    elif chunk.compression == "lz4":
        limit = min(chunk.uncompressed_size + 1, MAX_RECORD_BYTES)
        chunk.data = lz4.frame.LZ4FrameDecompressor().decompress(chunk.data, limit)
    chunk.compression = ""
    return breakup_chunk(chunk, validate_crc=True)
