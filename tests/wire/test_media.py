import random
import struct
from base64 import b64encode

import pytest

from pytest_ctxguard.wire.media import IMAGE_LIMITS, image_size, image_tokens, read_pdf
from pytest_ctxguard.wire.models import load_table
from pytest_ctxguard.wire.tokens import Meter


def png(width, height):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II5BI", width, height, 8, 2, 0, 0, 0, 0)


def gif(width, height):
    return b"GIF89a" + struct.pack("<HH", width, height) + bytes(30)


def jpeg(width, height, metadata=20):
    comment = b"\xff\xfe" + struct.pack(">H", metadata + 2) + bytes(metadata)
    frame = b"\xff\xc0" + struct.pack(">HBHHB", 17, 8, height, width, 3) + bytes(9)
    return b"\xff\xd8" + comment + frame + b"\xff\xd9"


def webp(width, height):
    size = (width - 1).to_bytes(3, "little") + (height - 1).to_bytes(3, "little")
    return b"RIFF\x16\0\0\0WEBPVP8X\n\0\0\0" + bytes(4) + size + bytes(8)


def pdf(*texts):
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(texts)))
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(texts)}/Kids[{kids}]>>"]
    for text in texts:
        drawing = f"BT /F 12 Tf ({text}) Tj ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/Resources{font}/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream",
        ]
    body, index = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<</Root 1 0 R/Size {len(objects) + 1}>>\nstartxref\n{len(body)}\n%%EOF"
    return (body + index + trailer).encode()


def encoded(data):
    return b64encode(data).decode()


def cost(kind, data, model="claude-sonnet-4-6", counter=None):
    block = {"type": kind, "source": {"type": "base64", "data": encoded(data)}}
    return Meter(load_table().model(model), counter).block(block)


@pytest.mark.parametrize("make", [png, gif, jpeg, webp])
def test_size_comes_from_the_header(make):
    assert image_size(encoded(make(640, 480))) == (640, 480)


def test_size_is_found_after_long_metadata():
    assert image_size(encoded(jpeg(640, 480, metadata=60_000))) == (640, 480)


@pytest.mark.parametrize(
    ("width", "height", "old", "new"),
    [
        (1, 1, 1, 1),
        (28, 29, 2, 2),
        (1000, 1000, 1296, 1296),
        (3840, 2160, 1560, 4784),
        (2160, 3840, 1560, 4784),
        (100_000, 1, 56, 92),
    ],
)
def test_an_image_costs_its_patches_after_scaling(width, height, old, new):
    assert image_tokens(width, height, IMAGE_LIMITS["old"]) == old
    assert image_tokens(width, height, IMAGE_LIMITS["new"]) == new


def test_the_meter_uses_the_limits_of_its_model():
    assert cost("image", png(3840, 2160)) == pytest.approx(1560, abs=10)
    assert cost("image", png(3840, 2160), "claude-opus-5") == pytest.approx(4784, abs=10)


def test_a_pdf_costs_each_page_and_its_text():
    assert read_pdf(encoded(pdf("one", "two"))) == (2, ("one", "two"))
    page = cost("document", pdf("x"), counter=lambda text, model: 0)
    assert 1400 < page < 1800
    many = pdf(*["five words on this page"] * 30)
    assert cost("document", many, counter=lambda text, model: len(text.split())) == 30 * (page + 5)


@pytest.mark.parametrize("data", ["", "abc", "é", "https://example.com/a.png", encoded(png(0, 9))])
def test_unreadable_data_gives_none(data):
    assert image_size(data) is None
    assert read_pdf(data) is None


def test_a_stand_in_pdf_has_a_cost_and_logs_nothing(caplog):
    assert cost("document", b"%PDF-1.4 not really") > 1000
    assert caplog.records == []


@pytest.mark.parametrize(
    ("kind", "data"),
    [("document", pdf("a", "b")), *(("image", make(99, 99)) for make in (png, gif, jpeg, webp))],
    ids=["pdf", "png", "gif", "jpeg", "webp"],
)
def test_damaged_files_still_have_a_cost(kind, data):
    rng = random.Random(0)
    for _ in range(100):
        damaged = bytearray(data[: rng.choice([len(data), rng.randrange(1, len(data))])])
        damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        assert cost(kind, damaged) > 0
