"""Small films."""

from contextlib import suppress

import av
import numpy as np

from tests.images.pictures import photographs


def shots(*lengths):
    """(frames, 48, 64, 3): a pan across another photograph for each length."""
    scenes = photographs(len(lengths), 72, 64 + max(lengths))
    return np.stack(
        [scene[12:60, at : at + 64] for scene, length in zip(scenes, lengths, strict=True) for at in range(length)]
    )


def write_film(
    path, frames, codec="ffv1", layout="bgr0", prepare=lambda stream: None, start=0, sound=0, coding=None, **options
):
    """At 25 frames a second from `start` seconds, with `sound` seconds of silence. `coding` is for the encoder."""
    with av.open(str(path), "w", options=options) as film:
        stream = film.add_stream(codec, 25, options=coding)
        coder, film.metadata["title"] = stream.codec_context, "Cafe"
        coder.height, coder.width, coder.pix_fmt = *frames.shape[1:3], layout
        coder.gop_size, coder.max_b_frames = 6, 0 if codec in ("ffv1", "mjpeg") else 2
        coder.bit_rate, coder.thread_count = 2_000_000, 1
        prepare(stream)
        audio = film.add_stream("aac", 48_000, layout="mono") if sound else None
        for number in range(max(len(frames), 25 * sound)):
            if number < len(frames):
                frame = av.VideoFrame.from_ndarray(frames[number], "rgb24")
                frame.pts = 25 * start + number
                film.mux(stream.encode(frame))
            if number < 25 * sound:
                silence = av.AudioFrame.from_ndarray(np.zeros((1, 1920), np.int16), "s16", "mono")
                silence.sample_rate, silence.pts = 48_000, 1920 * (25 * start + number)
                film.mux(audio.encode(silence))
        film.mux(stream.encode() + (audio.encode() if sound else []))
    return path


def plain_decode(path):
    """The gray frames, (height, width) uint8, from start to end."""
    frames = []
    with av.open(str(path)) as film:
        for packet in film.demux(video=0):
            with suppress(av.FFmpegError):
                frames += [frame.to_ndarray(format="gray") for frame in packet.decode()]
    return frames
