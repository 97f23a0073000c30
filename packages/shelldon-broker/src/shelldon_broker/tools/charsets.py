"""Decoding a page as a browser would: by its byte order mark, its header, its own word, or else a guess."""

import codecs
import re
from contextlib import suppress

_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_DECLARATION = re.compile(
    rb"""<(?:meta|\?xml)\s[^<>]*?(?:charset|encoding)\s*=[\s"']*([\w:.-]+)""", re.IGNORECASE
)
_HEAD_BYTES = 8192
_LABELS = {"windows-31j": "cp932", "x-sjis": "cp932", "windows-874": "cp874", "x-gbk": "gbk"}
# Pages that name one of these use a larger set.
_MEANT = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "shift_jis": "cp932",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
}
# Python has other codecs, which are not character sets. Some take minutes.
_CHARACTER_SETS = ("utf-", "cp", "iso", "koi8", "gb", "big5", "euc", "shift_jis", "mac-", "tis-")


def decode_page(data: bytes, header: str | None, *, is_markup: bool) -> str:
    marked = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)
    declared = _DECLARATION.search(data[:_HEAD_BYTES]) if is_markup else None
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    own_word = declared[1].decode().lower().replace("utf-16", "utf-8") if declared else None
    for label in filter(None, (marked, header, own_word)):
        with suppress(LookupError, ValueError):
            name = codecs.lookup(_LABELS.get(label, label)).name
            if (name := _MEANT.get(name, name)).startswith(_CHARACTER_SETS):
                return data.decode(name, "replace")
    try:
        return codecs.getincrementaldecoder("utf-8")().decode(data)  # It may be cut within a character.
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")
