"""The frames of a film, through PyAV."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, dropwhile, islice
from typing import Any, BinaryIO, NamedTuple, cast

import av
import numpy as np
from av.container import InputContainer

from compfeat_core.errors import CompfeatError
from compfeat_core.images.limits import check_size
from compfeat_core.images.raster import LINEAR_MEDIAN, Raster
from compfeat_core.images.readers.document import Document, Header
from compfeat_core.runtime.job import checkpoint

OPTIONS = {  # no playlists, which would have other files and addresses read
    "format_whitelist": "mov,matroska,avi,asf,flv,ogg,mpeg,mpegts,mxf,dv,ivf,nut,"
    "mpegvideo,m4v,h264,hevc,yuv4mpegpipe,mjpeg,mpjpeg,jpeg_pipe",
    "protocol_whitelist": "none",
}
ORIENTATIONS = {  # the turn of a display matrix, and the EXIF orientation that means the same
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}
ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
"""A title need not be UTF-8. From version 19, PyAV allows that unasked, and refuses the keyword."""
MAX_DECODING_THREADS = 4
TRIAL_FRAMES = 24
MAX_UNSQUARE = 1.01
LINEAR_TRANSFER, UNSTATED_TRANSFER = 8, 2
INTERLACED_FIELD_ORDERS = range(2, 6)
MAX_MISSING_SECONDS = 0.5
MIN_LEAP_SECONDS = 1
PACKETS_AT_A_JOIN = 2
"""Where two transport streams were joined, up to this many packets before the second are flagged as corrupt."""

PacketId = tuple[int | None, int | None, int]


class FilmIndex(NamedTuple):
    """Which packet holds which frame, found without decoding any.

    A packet is known by its serial number in the file, since times may be missing, or repeat in joined clips.
    """

    shown: list[int]
    """The packets that hold frames, in the order of display if `timed`."""
    keys: dict[int, PacketId]
    """The packets at which decoding can begin."""
    timed: bool
    """Whether their times tell the order of display."""
    joins: set[int]
    """The packets at which time runs backward."""
    seamless: bool
    """Whether every leap in time, either way, is to a key frame."""
    whole: bool


class FilmDocument(Document):
    """The frames that decoding from the start gives.

    Where each packet holds one frame at a stated time, every frame's number is known from the index. Otherwise frames
    are counted from the start, and the numbers of key frames are noted on the way.
    """

    streamed = moving = True

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._container = file, _open(file)
        self._last: av.VideoFrame | None = None
        self._numbers: dict[int, int] = {}
        """The number of each packet's frame, where that is known."""
        self._keys: list[int] = []
        """The key packets among those, in order."""
        self._counted, self._threads = True, "AUTO"
        self._start_decoder()
        self._index = _index_film(self._container, self._stream)
        if not (self._index.seamless and self._index.whole):  # what frame threads make of damage differs each time
            self._threads = "SLICE"
        self._number_frames()
        self._key_at = {packet: key for key, packet in self._index.keys.items()}
        if not self._index.whole:
            self.notices = (f"is damaged or cut short: only {self.pages:,} frames are there",)
        self._rewind()
        first, codec = self._frame(0), self._stream.codec_context
        self._interlaced = getattr(codec, "field_order", 0) in INTERLACED_FIELD_ORDERS
        wide = float(self._stream.sample_aspect_ratio or 1)
        aspect = 1 if max(wide, 1 / wide) < MAX_UNSQUARE else 1 / wide
        self._header = Header((first.height, first.width), _orientation(first), aspect)
        self.linear = codec.color_trc == LINEAR_TRANSFER
        if codec.color_trc == UNSTATED_TRANSFER and not first.format.name.startswith(("yuv", "nv", "p0")):
            raster = self.decode(0)  # luma and chroma are never linear, but a scientific camera's gray may be
            self.linear = raster.deep and bool(np.median(raster.gray()) < LINEAR_MEDIAN)

    def read(self, page: int, reduction: int, colour: bool) -> Raster:
        """The frame numbered `page`, always at full size: a film cannot be decoded at a `reduction`."""
        frame = self._frame(page)
        deep = frame.format.components[0].bits > 8
        if frame.format.is_rgb or frame.format.has_palette or (colour and len(frame.format.components) > 2):
            layout = "rgb48le" if deep else "rgb24"
        else:
            layout = "gray16le" if deep else "gray"
        samples = self._reformatter.reformat(frame, *self._header.shape[::-1], format=layout).to_ndarray().copy()
        if frame.interlaced_frame or self._interlaced:
            _deinterlace(samples)
        return Raster.of(samples)

    def close(self) -> None:
        self._container.close()

    def _rewind(self) -> None:
        self._container.close()
        self._container = _open(self._file)
        self._start_decoder()

    def _start_decoder(self) -> None:
        films = [each for each in self._container.streams.video if not each.disposition & each.disposition.attached_pic]
        if not films or films[0].codec_context is None:
            raise CompfeatError("it holds no film that can be decoded")
        self._stream, codec = films[0], films[0].codec_context
        if codec.width:
            check_size(codec.height, codec.width)
        codec.thread_type, codec.thread_count = self._threads, MAX_DECODING_THREADS
        self._reformatter = av.video.reformatter.VideoReformatter()
        self._fed = self._passed = -1
        """The last packet that was taken from the file, and the last frame before the one at hand."""
        self._packets = self._serial_packets(0, _packets_of(self._container, self._stream))
        self._frames, self._number, self._last = self._decode(self._packets), -1, None

    def _number_frames(self) -> None:
        """Trust the index if it foretells the first frames. Those before the first may lack what they refer to."""
        index = self._index
        self._rewind()
        trial = [frame.pts for frame in islice(self._frames, TRIAL_FRAMES)]
        shown = index.shown[index.shown.index(trial[0]) :] if index.timed and trial and trial[0] in index.shown else []
        if index.seamless and shown and shown[:TRIAL_FRAMES] == trial:
            self._numbers = {packet: number for number, packet in enumerate(shown)}
            self._keys = [packet for packet in shown if packet in index.keys]
            self._counted, self.pages = False, len(shown)
        elif index.seamless and len(trial) == TRIAL_FRAMES and set(index.shown[: TRIAL_FRAMES // 2]) <= set(trial):
            self.pages = len(index.shown)
        else:
            self.pages = len(trial) + sum(1 for _ in self._frames)

    def _serial_packets(self, first: int, packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
        """With their serial numbers in place of their times, which the decoder hands on to the frames."""
        for self._fed, packet in enumerate(packets, first):
            packet.pts = self._fed
            yield packet

    def _decode(self, packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
        for packet in chain(packets, [None]):
            with suppress(av.FFmpegError):
                yield from self._stream.codec_context.decode(packet)

    def _frame(self, page: int) -> av.VideoFrame:
        key = bisect_right(self._keys, page, key=self._numbers.__getitem__) - 1
        if page <= self._passed or (key > 0 and self._keys[key] > self._fed + 1):
            self._jump(key, page)
        self._advance(page)
        if self._last is None:
            raise CompfeatError("damaged or cut short: nothing can be decoded from this frame on")
        if self._number > page:
            raise CompfeatError("this frame cannot be decoded")
        return self._last

    def _advance(self, page: int) -> None:
        """To the first frame from `page` on."""
        while self._number < page:
            self._passed, self._last = self._number, next(self._frames, None)
            if self._last is None:
                self._number = self.pages
                return
            packet = cast(int, self._last.pts)
            self._number = self._numbers.get(packet, self._number + self._counted)
            # After a broken join, a frame may depend on what came before its key frame.
            if self._counted and self._index.seamless and packet in self._index.keys and packet not in self._numbers:
                self._numbers[packet] = self._number
                self._keys.append(packet)

    def _jump(self, key: int, page: int) -> None:
        for earlier in range(key, max(key - 2, 0), -1):  # some key frames show nothing until later ones are decoded
            self._start_at(self._keys[earlier])
            self._advance(0)
            self._passed = self._number - 1
            if self._number <= page:
                return
        self._rewind()

    def _start_at(self, key: int) -> None:
        """Make the packet `key` the next to be decoded."""
        if self._index.timed and not self._index.joins:
            self._seek(key)
        if self._fed >= key:
            self._rewind()
        self._stream.codec_context.flush_buffers()
        frames = self._decode(packet for packet in self._packets if self._fed >= key)
        self._frames = dropwhile(lambda frame: frame.pts not in self._numbers, frames)
        self._number, self._last = -1, None

    def _seek(self, key: int) -> None:
        """Go to a known key frame, which is usually `key` or one shortly before it."""
        self._fed = key
        for earlier in (key, self._keys[max(self._keys.index(key) - 2, 0)]):  # some containers land late
            with suppress(av.FFmpegError):
                self._container.seek(cast(int, self._index.keys[earlier][0]), stream=self._stream)
                packets = _packets_of(self._container, self._stream)
                first = next((packet for packet in packets if packet.is_keyframe), None)
                if first and (found := self._key_at.get(_id_of(first), key + 1)) <= key:
                    self._fed, self._packets = found - 1, self._serial_packets(found, chain([first], packets))
                    return


def _open(file: BinaryIO) -> InputContainer:
    file.seek(0)
    try:
        return av.open(file, "r", container_options=OPTIONS, **ANY_TAGS)
    except av.FFmpegError:
        raise CompfeatError("damaged or cut short, or not a film in a format that can be read") from None


def _deinterlace(samples: np.ndarray) -> None:
    """A vertical median on the lower field, in place: it removes the comb, and keeps edges that stand still."""
    above, below = samples[:-2:2], samples[2::2]
    samples[1:-1:2] = samples[1:-1:2].clip(np.minimum(above, below), np.maximum(above, below))
    if len(samples) % 2 == 0:
        samples[-1] = samples[-2]


def _orientation(frame: av.VideoFrame) -> int:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    turn = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]].astype(float)
    return ORIENTATIONS.get(tuple(np.rint(turn / (np.abs(turn).max() or 1)).astype(int).tolist()), 1)


def _id_of(packet: av.Packet) -> PacketId:
    """Its time, place and size, by which it is known again after a seek."""
    return packet.pts, packet.pos, packet.size


def _packets_of(container: InputContainer, *streams: av.stream.Stream) -> Iterator[av.Packet]:
    """Those of `streams` that hold data, as far as the file can be read."""
    with suppress(av.FFmpegError):
        for packet in container.demux(*streams):
            checkpoint()
            if packet.size:
                yield packet


def _index_film(container: InputContainer, stream: av.VideoStream) -> FilmIndex:
    """Read `container` to its end, and list the packets of its video `stream`."""
    one_length = container.format.name in ("matroska,webm", "flv")  # they state only when their last stream ends
    joinable = container.format.name in ("mpegts", "mpeg")  # they state no length, and are joined end to end
    frames, keys, corrupt, joins, leaps = [], {}, [], set[int](), set[int]()
    serial, clock, end, tick = 0, None, 0.0, stream.time_base or Fraction(0)
    for packet in _packets_of(container, *(container.streams if one_length else [stream])):
        if packet.pts is not None:
            end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream.index != stream.index:
            continue
        if packet.dts is not None:
            if clock is not None and packet.dts < clock:
                joins.add(serial)
            elif clock is not None and joinable and (packet.dts - clock) * tick > MIN_LEAP_SECONDS:
                leaps.add(serial)
            clock = packet.dts
        if packet.is_keyframe and (joinable or not packet.is_corrupt):  # a frame cut short is filled from the last
            keys[serial] = _id_of(packet)
        corrupt += [serial] * packet.is_corrupt
        frames += [((len(joins), packet.pts), serial)] * (not packet.is_discard)
        serial += 1
    times = [time for (_, time), _ in frames if time is not None]
    timed = len(times) == len(dict(frames)) == len(frames)
    missing = 0.0
    if joinable:
        starts = joins | keys.keys()
        corrupt = [at for at in corrupt if starts.isdisjoint(range(at, at + PACKETS_AT_A_JOIN + 1))]
    elif timed and len(times) > 1:
        end = max(end, float((max(times) + int(np.diff(np.sort(times)).max())) * tick))  # if packets state no duration
        missing = ((container.duration or 0) / av.time_base if one_length else _stated_end(stream)) - end
    shown = [serial for _, serial in (sorted(frames) if timed else frames)]
    return FilmIndex(
        shown, keys, timed, joins, joins | leaps <= keys.keys(), not corrupt and missing <= MAX_MISSING_SECONDS
    )


def _stated_end(stream: av.VideoStream) -> float:
    """In seconds. An AVI's duration is reckoned anew from what is there, and only an MP4's leaves out a late start."""
    name = stream.container.format.name
    ticks = stream.frames if name == "avi" else stream.duration or 0
    return float((ticks + (stream.start_time or 0) * name.startswith("mov")) * (stream.time_base or 0))
