"""A client that can send a shard anything at all: libzmq through ctypes, and protobuf by hand."""
import ctypes

from cluster import PATIENCE, read_settings

zmq = ctypes.CDLL("libzmq.so.5")
zmq.zmq_ctx_new.restype = zmq.zmq_socket.restype = ctypes.c_void_p
xxhash = ctypes.CDLL("libxxhash.so.0")
xxhash.XXH3_64bits.restype = ctypes.c_uint64

DEALER, SEND_MORE = 5, 2
LINGER, RECONNECT_INTERVAL, RECEIVE_TIMEOUT, SEND_TIMEOUT = 17, 18, 27, 28
PUBLIC_KEY, SECRET_KEY, SERVER_KEY = 48, 49, 50
CALL, PULL, CHUNK, WORKING, REPLY = range(1, 6)
PING, UPLOAD, NOTE_LOCATIONS, SUPERSEDE, LIST, MERGE, LIST_LOCATIONS, STATUS, FORGET, DRAIN, FETCH, ADOPT = range(1, 13)
DONE, PASSING, DENIED, REFUSED, DRAINING, STALE, TOO_NEW = range(7)
CHUNK_BYTES = 256 << 10
FRAME_FIELDS = "version kind call operation patience_ms size digest offset data outcome".split()


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, bytes):
        return varint(number << 3 | 2) + varint(len(value)) + value
    return varint(number << 3) + varint(value)


def frame(version=1, call=1, digest=0, **fields):
    fields.update(version=version, call=call)
    encoded = b"".join(field(FRAME_FIELDS.index(name) + 1, value) for name, value in fields.items())
    return encoded + bytes([7 << 3 | 1]) + digest.to_bytes(8, "little")


def call_frame(operation, body=b"", **fields):
    digest = xxhash.XXH3_64bits(body, ctypes.c_size_t(len(body)))
    return frame(**{"kind": CALL, "operation": operation, "size": len(body), "digest": digest, "data": body, **fields})


def parse_frame(encoded):
    fields, rest = {"outcome": DONE, "data": b""}, iter(encoded)

    def number():
        byte = next(rest)
        return byte if byte < 128 else byte & 127 | number() << 7

    for tag in rest:
        size = {0: None, 1: 8}[tag & 7] if tag & 7 != 2 else number()
        fields[FRAME_FIELDS[(tag >> 3) - 1]] = number() if size is None else bytes(next(rest) for _ in range(size))
    return fields


class RawClient:
    def __init__(self, config, encrypted=True, timeout=PATIENCE):
        settings = read_settings(config)
        self.context = ctypes.c_void_p(zmq.zmq_ctx_new())
        self.socket = ctypes.c_void_p(zmq.zmq_socket(self.context, DEALER))
        milliseconds = int(timeout * 1000)
        options = {LINGER: 0, RECONNECT_INTERVAL: -1, RECEIVE_TIMEOUT: milliseconds, SEND_TIMEOUT: milliseconds}
        for option, value in options.items():
            assert zmq.zmq_setsockopt(self.socket, option, ctypes.byref(ctypes.c_int(value)), ctypes.c_size_t(4)) == 0
        keys = {SERVER_KEY: "shard.0.public_key", PUBLIC_KEY: "client_public_key", SECRET_KEY: "client_secret_key"}
        for option, name in keys.items() if encrypted else ():
            assert zmq.zmq_setsockopt(self.socket, option, settings[name].encode(), ctypes.c_size_t(40)) == 0
        assert zmq.zmq_connect(self.socket, settings["shard.0.endpoint"].encode()) == 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        zmq.zmq_close(self.socket)
        zmq.zmq_ctx_term(self.context)

    def send(self, *frames):
        for index, data in enumerate(frames):
            zmq.zmq_send(self.socket, data, ctypes.c_size_t(len(data)), SEND_MORE if index + 1 < len(frames) else 0)

    def receive(self):
        """The next frame that is more than a sign of life, or None after the timeout."""
        room = ctypes.create_string_buffer(2 * CHUNK_BYTES)
        while (size := zmq.zmq_recv(self.socket, room, ctypes.c_size_t(len(room)), 0)) >= 0:
            if (fields := parse_frame(room.raw[:size]))["kind"] != WORKING:
                return fields
        return None

    def ask(self, *frames):
        self.send(*frames)
        reply = self.receive()
        assert reply["kind"] == REPLY
        return reply["outcome"], reply["data"].decode(errors="replace")
