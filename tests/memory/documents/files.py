"""Small PDF and Word files, made as the tests need them."""

import io
import zipfile

import docx

PICTURE = object()
_ENCRYPTION = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%b)/U(%b)>>/ID[(id)(id)]" % (b"o" * 32, b"u" * 32)


def pdf(*pages, bookmarks=(), encrypted=False):
    """A page is its lines of text, or PICTURE. A bookmark is a title and the index of its page."""
    first_mark = 4 + 2 * len(pages)
    kids = b" ".join(b"%d 0 R" % (4 + 2 * at) for at in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R/Outlines 3 0 R>>",
        b"<</Type/Pages/Kids[%b]/Count %d>>" % (kids, len(pages)),
        b"<</First %d 0 R>>" % first_mark,
    ]
    for page in pages:
        if page is PICTURE:
            stream = b"600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID a EI"
        else:
            stream = b"BT /F 12 Tf 14 TL 50 700 Td %b ET" % b"".join(
                b"(%b)'" % line.encode() for line in page
            )
        objects += [
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents %d 0 R" % (len(objects) + 2)
            + b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
            b"<</Length %d>>stream\n%b\nendstream" % (len(stream), stream),
        ]
    for title, at in bookmarks:
        objects.append(b"<</Title(%b)/Dest[%d 0 R/Fit]/Next %d 0 R>>" % (title, 4 + 2 * at, len(objects) + 2))
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % numbered for numbered in enumerate(objects, 1))
    return b"%%PDF-1.4\n%btrailer<</Root 1 0 R%b>>\n%%%%EOF" % (body, _ENCRYPTION if encrypted else b"")


def word(document=None, body=b"", footnotes=b""):
    """`body` and `footnotes` are XML for what python-docx cannot write."""
    saved, packed = io.BytesIO(), io.BytesIO()
    (document or docx.Document()).save(saved)
    additions = {
        "word/document.xml": (b"<w:sectPr", body),
        "[Content_Types].xml": (
            b"</Types>",
            b'<Override PartName="/word/notes.xml" ContentType="text/xml"/>',
        ),
        "word/_rels/document.xml.rels": (
            b"</Relationships>",
            b'<Relationship Id="notes" Target="notes.xml" Type="http://schemas.openxmlformats.org/'
            b'officeDocument/2006/relationships/footnotes"/>',
        ),
    }
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            before, added = additions.get(name, (b"", b""))
            new.writestr(name, old.read(name).replace(before, added + before, 1))
        namespace = b"http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        new.writestr("word/notes.xml", b'<w:footnotes xmlns:w="%b">%b</w:footnotes>' % (namespace, footnotes))
    return packed.getvalue()
