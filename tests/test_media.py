import struct
import zlib
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import ExifTags, Image

from downlook.errors import DownlookError
from downlook.media.inputs import expand, open_source
from downlook.media.writing import is_own_media, write_picture, write_video


def numbered(index, size=(96, 64)):
    """Its grey level tells which frame it is, and its top left corner is red."""
    picture = np.full((size[1], size[0], 3), 20 + 6 * index, np.uint8)
    picture[:16, :16] = (255, 0, 0)
    picture[-16:, -32:] = np.random.default_rng(index).integers(0, 255, (16, 32, 3))
    return picture


def number_of(picture):
    return round((float(picture[picture.shape[0] // 2, picture.shape[1] // 2, 1]) - 20) / 6)


def encode(path, ticks=range(40), rate=10, codec="libx264", pix_fmt="yuv420p", aspect=None, colorspace=2, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate, {"g": "8", "crf": "10"} if codec == "libx264" else {})
        stream.width, stream.height, stream.pix_fmt = 96, 64, pix_fmt
        stream.codec_context.colorspace = colorspace
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        for index, tick in enumerate(ticks):
            frame = av.VideoFrame.from_ndarray(numbered(index), "rgb24")
            frame.pts, frame.time_base = tick, Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def read(path, fps=None):
    warnings = []
    return list(open_source(path, fps).frames(warnings.append)), warnings


UNEVEN = [0, 1, 2, 5, 6, 12, 13, 14, 15, 16]


@pytest.mark.parametrize(
    ("name", "options", "times_s"),
    [
        ("plain.mp4", {}, np.arange(40) / 10),
        ("UPPER.MKV", {}, np.arange(40) / 10),
        ("bare.h264", {}, np.arange(40) / 10),
        ("late.ts", {"ticks": range(36000, 36040)}, np.arange(40) / 10),
        ("uneven.mp4", {"ticks": UNEVEN}, np.array(UNEVEN) / 10),
        ("ten-bit.mp4", {"pix_fmt": "yuv420p10le"}, np.arange(40) / 10),
        ("full-range.avi", {"codec": "mjpeg", "pix_fmt": "yuvj422p"}, np.arange(40) / 10),
        ("cam1:door %d 入口.mp4", {}, np.arange(40) / 10),
    ],
)
def test_frames_come_in_order_with_their_real_times(tmp_path, monkeypatch, name, options, times_s):
    monkeypatch.chdir(tmp_path)
    frames, warnings = read(encode(tmp_path / name, **options).relative_to(tmp_path))
    assert [frame.time_s for frame in frames] == pytest.approx(times_s, abs=2e-3)
    assert (
        [number_of(frame.rgb()) for frame in frames] == [frame.index for frame in frames] == list(range(len(times_s)))
    )
    assert warnings == []


def test_time_runs_on_when_the_recorders_clock_starts_again(tmp_path):
    part = encode(tmp_path / "part.ts", range(100, 130)).read_bytes()
    (tmp_path / "joined.ts").write_bytes(2 * part)
    assert [frame.time_s for frame in read(tmp_path / "joined.ts")[0]] == pytest.approx(np.arange(60) / 10, abs=2e-3)


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), lambda picture: np.rot90(picture, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda picture: np.rot90(picture, 2)),
        ((-1, 0, 0, 1), np.fliplr),
    ],
)
def test_the_display_matrix_is_obeyed(tmp_path, matrix, shown):
    data = encode(tmp_path / "turned.mp4").read_bytes()
    at, (a, b, c, d) = data.rindex(b"tkhd") + 44, (value << 16 for value in matrix)
    (tmp_path / "turned.mp4").write_bytes(data[:at] + struct.pack(">5i", a, b, 0, c, d) + data[at + 20 :])
    frame, expected = read(tmp_path / "turned.mp4")[0][0], shown(numbered(0))
    assert frame.grey(1000).shape == expected.shape[:2]
    assert np.median(np.abs(frame.rgb().astype(int) - expected)[expected[..., 0] == 255]) < 10


def test_a_colour_tag_that_ffmpeg_cannot_convert_does_not_stop_the_reading(tmp_path):
    frames, _ = read(encode(tmp_path / "ycgco.mp4", colorspace=8))
    assert [number_of(frame.rgb()) for frame in frames] == list(range(40))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.h264", "a.png", "a.jpg"])
def test_random_damage_gives_frames_or_a_refusal(tmp_path, name):
    path, rng, outcomes = tmp_path / name, np.random.default_rng(0), set()
    Image.fromarray(numbered(0)).save(path) if path.suffix in (".png", ".jpg") else encode(path, range(12))
    sound = np.frombuffer(path.read_bytes(), np.uint8)
    for attempt in range(40):
        hurt = sound[: (len(sound), len(sound), 10, len(sound) // 2)[attempt % 4]].copy()
        hurt[rng.integers(len(hurt), size=attempt // 2)] = rng.integers(256, size=attempt // 2)
        path.write_bytes(hurt.tobytes())
        try:
            source = open_source(path)
        except DownlookError:
            outcomes.add("refused")
            continue
        outcomes.add("read")
        assert source.samples(8)
        assert {frame.rgb().shape[1::-1] for frame in source.frames(print)} == {source.size_px}
    assert outcomes == {"read", "refused"}


def test_pixels_are_made_square(tmp_path):
    assert read(encode(tmp_path / "wide.mp4", aspect=Fraction(3, 2)))[0][0].rgb().shape == (64, 144, 3)


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.avi"])
def test_a_truncated_video_gives_its_start_and_a_warning(tmp_path, name):
    options = {"movflags": "+faststart"} if name == "cut.mp4" else {}
    data = encode(tmp_path / name, **options).read_bytes()
    (tmp_path / name).write_bytes(data[: len(data) * 6 // 10])
    frames, warnings = read(tmp_path / name)
    assert 10 < len(frames) < 35
    assert "cut short" in warnings[0]


def test_reading_goes_on_after_damage(tmp_path):
    data = bytearray(encode(tmp_path / "hurt.mp4").read_bytes())
    data[len(data) // 3 : len(data) // 2] = np.random.default_rng(0).bytes(len(data) // 2 - len(data) // 3)
    (tmp_path / "hurt.mp4").write_bytes(data)
    frames, warnings = read(tmp_path / "hurt.mp4")
    assert (frames[-1].time_s, number_of(frames[-1].rgb())) == (pytest.approx(3.9), 39)
    assert "damaged" in warnings[0]


@pytest.mark.parametrize("rate", [10, 1])
def test_samples_span_short_and_long_videos(tmp_path, rate):
    numbers = [number_of(picture) for picture in open_source(encode(tmp_path / "a.mp4", rate=rate)).samples(4)]
    assert numbers == pytest.approx([0, 10, 20, 30], abs=7)
    assert numbers[0] == 0


def png_header(width, height):
    chunks = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0), b"IDAT"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.mp4", b"", "is empty"),
        ("page.mp4", b"<html>Your link has expired.</html>", "not a video"),
        ("notes.txt", b"Some words.\n" * 500, "not a video"),
        ("page.jpg", b"<html></html>", "not a picture"),
        ("list.mp4", b"ffconcat version 1.0\nfile real.mp4\n", "not a video"),
        ("unfinished.mp4", b"\0\0\0\x10ftypisom\0\0\0\0\0\0\0\x10mdat12345678", "index is missing"),
        ("huge.png", png_header(30_000, 30_000), "too large"),
        ("long.png", png_header(20_000, 100), "too large"),
        ("tiny.png", png_header(8, 8), "too small"),
        ("half.png", png_header(100, 100), "cannot be read"),
        ("sound.au", b".snd" + struct.pack(">5I", 24, 800, 1, 8000, 1) + bytes(800), "no video stream"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_name_and_the_cause(tmp_path, name, content, cause):
    encode(tmp_path / "real.mp4")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DownlookError, match=f"{name}: .*{cause}"):
        open_source(tmp_path / name)


def test_a_folder_is_one_video_with_a_rate_and_stills_without(tmp_path):
    for index in range(12):
        Image.fromarray(numbered(index)).save(tmp_path / f"img{index + 1}.{'PNG' if index % 2 else 'png'}")
    for litter in ("Thumbs.db", "._img1.png", "labels.csv"):
        (tmp_path / litter).write_text("litter")
    video = encode(tmp_path / "other.mp4")
    assert expand(tmp_path, 5) == [video, tmp_path]
    assert [path.stem for path in expand(tmp_path, None)] == ["other", *(f"img{n}" for n in range(1, 13))]

    (tmp_path / "img3.png").write_text("damaged")
    frames, warnings = read(tmp_path, 5)
    assert [(f.index, number_of(f.rgb()), round(f.time_s * 5)) for f in frames] == [
        (n, n, n) for n in range(12) if n != 2
    ]
    assert "img3.png" in warnings[0]


def test_a_still_is_turned_as_its_exif_says(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(numbered(0)).save(tmp_path / "phone.png", exif=exif)
    assert (read(tmp_path / "phone.png")[0][0].rgb() == np.rot90(numbered(0), -1)).all()


def test_twelve_bits_in_sixteen_are_not_black(tmp_path):
    Image.fromarray(np.tile(np.linspace(0, 4095, 64).astype(np.uint16), (64, 1))).save(tmp_path / "deep.png")
    assert read(tmp_path / "deep.png")[0][0].rgb()[0, :, 0] == pytest.approx(np.linspace(0, 255, 64), abs=1)


def test_written_video_keeps_times_and_colours_in_a_form_that_players_take(tmp_path):
    path = tmp_path / "made.mp4"
    write_video(path, ((tick / 10, numbered(index)) for index, tick in enumerate(UNEVEN)), (96, 64), 10)
    frames, _ = read(path)
    assert [frame.time_s * 10 for frame in frames] == pytest.approx(UNEVEN)
    assert frames[0].rgb()[6, 6] == pytest.approx([255, 0, 0], abs=8)
    with av.open(str(path)) as container:
        assert (container.streams.video[0].name, container.streams.video[0].pix_fmt) == ("h264", "yuv420p")
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
def test_own_files_are_told_from_the_users(tmp_path, suffix):
    write_picture(tmp_path / f"ours{suffix}", numbered(0))
    write_video(tmp_path / "ours.mp4", [(0, numbered(0))], (96, 64), 10)
    Image.fromarray(numbered(0)).save(tmp_path / f"theirs{suffix}")
    encode(tmp_path / "theirs.mp4")
    assert {path.stem for path in tmp_path.iterdir() if is_own_media(path)} == {"ours"}
    assert {path.stem for path in tmp_path.iterdir() if not is_own_media(path)} == {"theirs"}
