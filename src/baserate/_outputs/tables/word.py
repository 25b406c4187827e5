"""A Word document in a journal's style: ruled above and below, black on white."""

import io
from collections.abc import Sequence

import docx
from docx.enum.section import WD_ORIENT, WD_SECTION
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor
from docx.table import _Row

from baserate._wording.blocks import Block, Heading

_LONG_SIDE, _SHORT_SIDE, _TABLE_MARGIN, _TEXT_MARGIN = 297, 210, 15, 25
# Millimetres for a character of a table, where there is room.
_ROOMY = 1.8
_CELL, _FOOTNOTE = "Table Cell", "Table Footnote"


def _rule(row: _Row, side: str) -> None:
    """Draw a border on one side of a row, in XML, since python-docx has no call for it."""
    for cell in row.cells:
        properties = cell._tc.get_or_add_tcPr()
        if (borders := properties.find(qn("w:tcBorders"))) is None:
            properties.append(borders := OxmlElement("w:tcBorders"))
        borders.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6"}))


class Document:
    """A Word document under construction: tables on landscape pages, then text on portrait ones."""

    def __init__(self, language: str) -> None:
        self._document = document = docx.Document()
        document.core_properties.author = document.core_properties.comments = ""
        for name in (_CELL, _FOOTNOTE):
            document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        for name, size, space in (
            ("Normal", 11, 8),
            ("Heading 1", 12, 6),
            ("Caption", 10, 4),
            (_CELL, 8, 2),
            (_FOOTNOTE, 8, 1),
        ):
            style = document.styles[name]
            style.font.size, style.font.color.rgb = Pt(size), RGBColor(0, 0, 0)
            style.paragraph_format.space_before = style.paragraph_format.space_after = Pt(space)
            style.paragraph_format.line_spacing = 1
            # The template's theme fonts would win over a named one.
            fonts = style.element.get_or_add_rPr().get_or_add_rFonts()
            fonts.attrib.clear()
            style.font.name = "Times New Roman"
            fonts.set(qn("w:eastAsia"), "Yu Mincho")
        for tag in document.styles.element.iter(qn("w:lang")):
            tag.set(qn("w:eastAsia"), "ja-JP")
        document.core_properties.language = language
        self._page(WD_ORIENT.LANDSCAPE, _LONG_SIDE, _SHORT_SIDE, _TABLE_MARGIN)

    def _page(self, orientation: WD_ORIENT, width: int, height: int, margin: int) -> None:
        section = self._document.sections[-1]
        section.orientation, section.page_width, section.page_height = orientation, Mm(width), Mm(height)
        section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Mm(margin)

    def caption(self, text: str) -> None:
        paragraph = self._document.add_paragraph(text, "Caption")
        paragraph.paragraph_format.keep_with_next = True
        paragraph.paragraph_format.page_break_before = bool(self._document.tables)

    def table(self, cells: Sequence[Sequence[str]], widths: Sequence[int], names: int) -> None:
        """Add a table, with `widths` in characters. The first `names` columns are flush left, the others centred."""
        table = self._document.add_table(0, len(widths))
        table.autofit = False
        scale = min(_ROOMY, (_LONG_SIDE - 2 * _TABLE_MARGIN) / sum(widths))
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Mm(width * scale)
        for i, texts in enumerate(cells):
            row = table.add_row()
            marks = row._tr.get_or_add_trPr()
            marks.extend(map(OxmlElement, ["w:cantSplit"] if i else ["w:cantSplit", "w:tblHeader"]))
            for j, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
                (paragraph,) = cell.paragraphs
                paragraph.style = _CELL
                paragraph.alignment = WD_ALIGN_PARAGRAPH.LEFT if j < names else WD_ALIGN_PARAGRAPH.CENTER
                # Japanese may wrap anywhere, so a heading is broken where it reads best.
                paragraph.add_run(text if i else text.replace("（", "\n（")).bold = i == 0
        for row, side in ((table.rows[0], "top"), (table.rows[0], "bottom"), (table.rows[-1], "bottom")):
            _rule(row, side)
        self._document.add_paragraph(style=_FOOTNOTE)

    def footnotes(self, texts: Sequence[str]) -> None:
        for text in texts:
            self._document.add_paragraph(text, _FOOTNOTE)

    def text(self, blocks: Sequence[Block]) -> None:
        """Add headings and paragraphs, in a new portrait section."""
        self._document.add_section(WD_SECTION.NEW_PAGE)
        self._page(WD_ORIENT.PORTRAIT, _SHORT_SIDE, _LONG_SIDE, _TEXT_MARGIN)
        for block in blocks:
            if isinstance(block, Heading):
                self._document.add_heading(str(block.text))
            else:
                self._document.add_paragraph(str(block))

    def saved(self) -> bytes:
        self._document.save(file := io.BytesIO())
        return file.getvalue()
