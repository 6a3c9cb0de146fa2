"""Which packet of a film holds which frame, found without decoding any."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from compfeat_core.runtime.job import checkpoint

MAX_MISSING_SECONDS = 0.5
MIN_LEAP_SECONDS = 1
PACKETS_AT_A_JOIN = 2
"""Where two transport streams were joined, up to this many packets before the second are flagged as corrupt."""

Mark = tuple[int | None, int | None, int]


class FilmIndex(NamedTuple):
    """A packet is known by its serial number in the file, since times may be missing, or repeat in joined clips."""

    shown: list[int]
    """The packets that hold frames, in the order of display if `timed`."""
    keys: dict[int, Mark]
    """The packets at which decoding can begin."""
    timed: bool
    """Whether their times tell the order of display."""
    joins: set[int]
    """The packets at which time runs backward."""
    seamless: bool
    """Whether every leap in time, either way, is to a key frame."""
    whole: bool


def mark_of(packet: av.Packet) -> Mark:
    """Its time, place and size, by which it is known again after a seek."""
    return packet.pts, packet.pos, packet.size


def packets_of(container: InputContainer, *streams: av.stream.Stream) -> Iterator[av.Packet]:
    """Those of `streams` that hold data, as far as the file can be read."""
    with suppress(av.FFmpegError):
        for packet in container.demux(*streams):
            checkpoint()
            if packet.size:
                yield packet


def index_film(container: InputContainer, stream: av.VideoStream) -> FilmIndex:
    """Read `container` to its end, and list the packets of its video `stream`."""
    one_length = container.format.name in ("matroska,webm", "flv")  # they state only when their last stream ends
    joinable = container.format.name in ("mpegts", "mpeg")  # they state no length, and are joined end to end
    frames, keys, corrupt, joins, leaps = [], {}, [], set[int](), set[int]()
    serial, clock, end, tick = 0, None, 0.0, stream.time_base or Fraction(0)
    for packet in packets_of(container, *(container.streams if one_length else [stream])):
        if one_length and packet.pts is not None:
            end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream.index != stream.index:
            continue
        if packet.dts is not None:
            if clock is not None and packet.dts < clock:
                joins.add(serial)
            elif clock is not None and joinable and (packet.dts - clock) * tick > MIN_LEAP_SECONDS:
                leaps.add(serial)
            clock = packet.dts
        if packet.is_keyframe:
            keys[serial] = mark_of(packet)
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
        last = float(int(np.diff(np.sort(times)).max()) * tick)
        # An AVI's duration is reckoned anew from what is there.
        ticks = stream.frames if container.format.name == "avi" else stream.duration or 0
        missing = float((ticks - max(times) + min(times)) * tick) - last
        if one_length:
            missing = (container.duration or 0) / av.time_base - max(end, float(max(times) * tick) + last)
    shown = [serial for _, serial in (sorted(frames) if timed else frames)]
    return FilmIndex(
        shown, keys, timed, joins, joins | leaps <= keys.keys(), not corrupt and missing <= MAX_MISSING_SECONDS
    )
