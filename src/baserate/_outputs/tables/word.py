"""A Word document in a journal's style: ruled above and below, black on white."""

import io
from collections.abc import Iterable, Sequence

import docx
from docx.enum.section import WD_ORIENT, WD_SECTION
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor
from docx.table import _Cell

from baserate._wording.blocks import Block, Heading

_LONG_SIDE, _SHORT_SIDE, _TABLE_MARGIN, _TEXT_MARGIN = 297, 210, 15, 25
# Millimetres for a character of a table, where there is room.
_ROOMY = 1.8
_CELL, _FOOTNOTE, _BOX = "Table Cell", "Table Footnote", "Flow Box"
_FLOW_WIDTHS = (74, 12, 74)
# A table of up to so many rows is kept on one page. The space is in points.
_ROWS_ON_A_PAGE, _ABOVE_A_CAPTION = 12, 18


def _rule(cells: Iterable[_Cell], side: str) -> None:
    """Draw a border on one side of some cells, in XML, since python-docx has no call for it."""
    for cell in cells:
        properties = cell._tc.get_or_add_tcPr()
        if (borders := properties.find(qn("w:tcBorders"))) is None:
            # The schema puts borders after the width and before the alignment.
            properties.insert(1, borders := OxmlElement("w:tcBorders"))
        borders.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6"}))


class Document:
    """A Word document under construction: tables on landscape pages, then text on portrait ones."""

    def __init__(self, language: str) -> None:
        self._document = document = docx.Document()
        document.core_properties.author = document.core_properties.comments = ""
        for name in (_CELL, _FOOTNOTE, _BOX):
            document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        for name, size, space in (
            ("Normal", 11, 8),
            ("Heading 1", 12, 6),
            ("Caption", 10, 4),
            (_CELL, 8, 2),
            (_FOOTNOTE, 8, 1),
            (_BOX, 9, 4),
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
        paragraph.paragraph_format.space_before = Pt(_ABOVE_A_CAPTION if self._document.tables else 0)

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
                paragraph.paragraph_format.keep_with_next = len(cells) <= _ROWS_ON_A_PAGE
                paragraph.alignment = WD_ALIGN_PARAGRAPH.LEFT if j < names else WD_ALIGN_PARAGRAPH.CENTER
                # Japanese may wrap anywhere, so a heading is broken where it reads best.
                paragraph.add_run(text if i else text.replace("（", "\n（")).bold = i == 0
        for row, side in ((table.rows[0], "top"), (table.rows[0], "bottom"), (table.rows[-1], "bottom")):
            _rule(row.cells, side)
        self._document.add_paragraph(style=_FOOTNOTE)

    def footnotes(self, texts: Sequence[str]) -> None:
        for text in texts:
            self._document.add_paragraph(text, _FOOTNOTE)

    def portrait(self) -> None:
        self._document.add_section(WD_SECTION.NEW_PAGE)
        self._page(WD_ORIENT.PORTRAIT, _SHORT_SIDE, _LONG_SIDE, _TEXT_MARGIN)

    def flow(self, caption: str, steps: Sequence[tuple[Sequence[str], str]]) -> None:
        """Add a flow diagram as a table, so that it can be edited. A step has one or two boxes, and any text aside."""
        self.caption(caption)
        table = self._document.add_table(0, len(_FLOW_WIDTHS))
        table.autofit = False
        for column, width in zip(table.columns, _FLOW_WIDTHS, strict=True):
            column.width = Mm(width)

        def add(left: str, middle: str, right: str) -> None:
            for cell, text in zip(table.add_row().cells, (left, middle, right), strict=True):
                cell.vertical_alignment, (paragraph,) = WD_CELL_VERTICAL_ALIGNMENT.CENTER, cell.paragraphs
                paragraph.style, paragraph.paragraph_format.keep_with_next = _BOX, True
                paragraph.alignment = WD_ALIGN_PARAGRAPH.LEFT if "•" in text else WD_ALIGN_PARAGRAPH.CENTER
                paragraph.add_run(text)
                for side in ("top", "left", "bottom", "right") if len(text) > 1 else ():
                    _rule([cell], side)

        for i, (boxes, aside) in enumerate(steps):
            if i:
                add("↓", "→" if aside else "↘" if len(boxes) > 1 else "", aside)
            add(boxes[0], "", "".join(boxes[1:]))
        self._document.add_paragraph(style=_FOOTNOTE)

    def text(self, blocks: Sequence[Block]) -> None:
        for block in blocks:
            if isinstance(block, Heading):
                self._document.add_heading(str(block.text))
            else:
                self._document.add_paragraph(str(block))

    def saved(self) -> bytes:
        self._document.save(file := io.BytesIO())
        return file.getvalue()
