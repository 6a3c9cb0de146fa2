"""The frames of a film, through PyAV."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, BinaryIO

import av
import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.formats.document import Document
from compfeat_core.images.limits import check_size
from compfeat_core.images.raster import Raster, Shape

OPTIONS = {  # no playlists, which would have other files and addresses read
    "format_whitelist": "mov,matroska,avi,asf,flv,ogg,mpeg,mpegts,mpegvideo,m4v,h264,hevc,yuv4mpegpipe,mxf,dv,ivf,nut",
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
MAX_MISSING_SECONDS = 0.5


class Film(Document):
    """Frames are counted as they are decoded, from key frames whose numbers follow from the packets' times."""

    streamed = moving = True

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._container: Any = None
        self._rewind()
        self._index()
        self._rewind()
        first = self._frame(0)
        self._orientation = _orientation(first)
        self._size = first.width, first.height
        wide = float(self._stream.sample_aspect_ratio or 1)
        self._aspect = wide if self._orientation > 4 else 1 / wide

    def shape(self, page: int) -> Shape:
        return self._size if self._orientation > 4 else self._size[::-1]

    def aspect(self, page: int) -> float:
        return self._aspect

    def decode(self, page: int, reduction: int = 1, colour: bool = False) -> Raster:
        frame = self._frame(page)
        deep = frame.format.components[0].bits > 8
        if frame.format.is_rgb or frame.format.has_palette or (colour and len(frame.format.components) > 2):
            layout = "rgb48le" if deep else "rgb24"
        else:
            layout = "gray16le" if deep else "gray"
        converted = self._reformatter.reformat(frame, *self._size, format=layout)
        return Raster.of(converted.to_ndarray().copy()).upright(self._orientation)

    def close(self) -> None:
        self._container.close()

    def _rewind(self) -> None:
        if self._container:
            self._container.close()
        self._file.seek(0)
        try:
            self._container = av.open(self._file, "r", container_options=OPTIONS, **ANY_TAGS)
        except av.FFmpegError:
            raise CompfeatError("damaged or cut short, or not a film in a format that can be read") from None
        films = [each for each in self._container.streams.video if not each.disposition & each.disposition.attached_pic]
        if not films or films[0].codec_context is None:
            raise CompfeatError("it holds no film that can be decoded")
        self._stream, codec = films[0], films[0].codec_context
        if codec.width:
            check_size(codec.height, codec.width)
        codec.thread_type, codec.thread_count = "AUTO", MAX_DECODING_THREADS
        self._reformatter = av.video.reformatter.VideoReformatter()
        self._frames, self._number, self._last = self._numbered(0), -1, None

    def _index(self) -> None:
        """Count the frames without decoding any."""
        times, keys, whole = [], [], True
        for packet in self._packets():
            whole &= not packet.is_corrupt
            if packet.size and not packet.is_discard:
                times.append(packet.pts)
                keys += [packet.pts] if packet.is_keyframe else []
        timed = None not in times and len(set(times)) == len(times)
        self._key_times = sorted(keys) if timed else []
        self._key_numbers = np.searchsorted(np.sort(times), self._key_times).tolist() if timed else []
        self._keys = dict(zip(self._key_times, self._key_numbers, strict=True))
        self.pages = len(times)
        if not whole or (timed and times and self._missing_seconds(times) > MAX_MISSING_SECONDS):
            self.notices = (f"is damaged or cut short: only {len(times):,} frames are there",)

    def _missing_seconds(self, times: list[int]) -> float:
        stream, container = self._stream, self._container
        whole = container.duration / av.time_base if container.duration and len(container.streams) == 1 else 0
        stated = float(stream.duration * stream.time_base) if stream.duration else whole
        if container.format.name == "avi":  # whose duration is reckoned anew from what is there
            stated = float(stream.frames * stream.time_base)
        longest = np.diff(np.sort(times)).max(initial=0)
        return stated - float((max(times) - min(times) + int(longest)) * stream.time_base) if len(times) > 1 else 0

    def _packets(self) -> Iterator[Any]:
        try:
            yield from self._container.demux(self._stream)
        except av.FFmpegError:
            return

    def _numbered(self, number: int | None) -> Iterator[tuple[int, Any]]:
        """After a jump, `number` is not known until a key frame comes."""
        for packet in self._packets():
            try:
                frames = packet.decode()
            except av.FFmpegError:
                frames = []
            for frame in frames:
                number = self._keys.get(frame.pts, number) if frame.key_frame else number
                if number is not None:
                    yield number, frame
                    number += 1

    def _frame(self, page: int) -> Any:
        key = bisect_right(self._key_numbers, page) - 1
        if page < self._number or (key > 0 and self._key_numbers[key] > self._number + 1):
            self._jump(key, page)
        while self._number < page:
            self._number, self._last = next(self._frames, (self.pages, None))
            if self._last is None:
                break
        if self._last is None:
            raise CompfeatError("damaged or cut short: nothing can be decoded from this frame on")
        return self._last

    def _jump(self, key: int, page: int) -> None:
        for earlier in range(key, max(key - 2, 0), -1):  # some containers land past the time that is asked for
            try:
                self._container.seek(self._key_times[earlier], stream=self._stream)
            except av.FFmpegError:
                break
            self._frames = self._numbered(None)
            self._number, self._last = next(self._frames, (self.pages, None))
            if self._number <= page:
                return
        self._rewind()


def _orientation(frame: Any) -> int:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    turn = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]].astype(float)
    return ORIENTATIONS.get(tuple(np.rint(turn / (np.abs(turn).max() or 1)).astype(int).tolist()), 1)
