"""The image files of a character's textures."""

import io

from PIL import Image

_SIGNATURES = {b"\x89PN": "png", b"\xff\xd8\xff": "jpeg"}
_TEXTURE_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "DDS", "PSD", "GIF", "TGA")
"""Pillow knows others, and hands some of them to other programs."""
_MOST_PIXELS = 8192**2


def opened(content: bytes) -> Image.Image | None:
    """As RGBA; nothing if it is damaged, too large or of an unknown kind."""
    try:
        with Image.open(io.BytesIO(content), formats=_TEXTURE_FORMATS) as image:
            return image.convert("RGBA") if image.width * image.height <= _MOST_PIXELS else None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None


def png_or_jpeg(content: bytes) -> tuple[bytes, str] | None:
    """An image as one of the two kinds that every reader takes, and which it is."""
    if kind := _SIGNATURES.get(content[:3]):
        return content, kind
    if image := opened(content):
        image.save(converted := io.BytesIO(), "PNG")
        return converted.getvalue(), "png"
    return None
