"""Small films."""

import av
import numpy as np

from tests.images.pictures import photographs


def shots(*lengths):
    """(frames, 48, 64, 3): a pan across another photograph for each length."""
    scenes = photographs(len(lengths), 72, 64 + max(lengths))
    return np.stack(
        [scene[12:60, at : at + 64] for scene, length in zip(scenes, lengths, strict=True) for at in range(length)]
    )


def write_film(path, frames, codec="ffv1", layout="bgr0", prepare=lambda stream: None, **options):
    with av.open(str(path), "w", options=options) as film:
        stream = film.add_stream(codec, 25)
        coder, film.metadata["title"] = stream.codec_context, "Cafe"
        coder.height, coder.width, coder.pix_fmt = *frames.shape[1:3], layout
        coder.gop_size, coder.max_b_frames = 6, 0 if codec in ("ffv1", "mjpeg") else 2
        coder.bit_rate = 2_000_000
        prepare(stream)
        for frame in frames:
            film.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        film.mux(stream.encode())
    return path
