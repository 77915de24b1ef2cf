"""A few lines of real scripts, and the ways in which people save them."""

import bz2
import gzip
import lzma
import random
from xml.sax.saxutils import escape

NNBSP, MVS, FVS1 = "\u202f", "\u180e", "\u180b"
MONGOLIAN = [f"ᠨᠣᠮ{NNBSP}ᠤᠨ", f"ᠠᠬ{MVS}ᠠ", f"ᠮᠣᠩᠭ{FVS1}ᠣᠯ", "ᠤᠰᠤ", "ном", "өвөл", "үүл", "сургууль"]
CHINESE = ["书本", "哥哥", "蒙古", "河水", "图书馆", "冬天", "白云", "学校"]
FORMS = {
    "UTF-8 with a BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "GB18030": lambda text: text.encode("gb18030"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "no last newline": lambda text: text.removesuffix("\n").encode(),
}


def pairs(count, seed=0, length=5):
    rng = random.Random(seed)
    rows = [rng.choices(range(8), k=length) for _ in range(count)]
    return [
        (" ".join(MONGOLIAN[n] for n in row) + "᠃", "".join(CHINESE[n] for n in row) + "。")
        for row in rows
    ]


def as_text(lines):
    return "".join(f"{line}\n" for line in lines)


def write(prefix, rows, save=str.encode):
    for lang, lines in zip(("mn", "zh"), zip(*rows, strict=True), strict=True):
        prefix.with_name(f"{prefix.name}.{lang}").write_bytes(save(as_text(lines)))
    return prefix


def as_xml(kind, *versions, order=list):
    documents = "".join(
        f'<DOC docid="news" site="{site}"><p>\n'
        + as_text(
            f'<seg id="{n}"> {escape(line)} </seg>' for n, line in order(list(enumerate(lines, 1)))
        )
        + "</p></DOC>\n"
        for site, lines in enumerate(versions)
    )
    return f'<?xml version="1.0" encoding="GBK"?>\n<{kind} setid="x">\n{documents}</{kind}>\n'
