"""Workbooks written by other libraries than the one that reads them."""

import openpyxl
import xlwt
from odf import opendocument, table, text


def save(path, **sheets):
    """As xlsx, unless the name ends in another format."""
    if path.suffix == ".xls":
        book = xlwt.Workbook()
        for name, rows in sheets.items():
            sheet = book.add_sheet(name)
            for i, row in enumerate(rows):
                for j, value in enumerate(row):
                    sheet.write(i, j, value)
    elif path.suffix == ".ods":
        book = opendocument.OpenDocumentSpreadsheet()
        for name, rows in sheets.items():
            book.spreadsheet.addElement(sheet := table.Table(name=name))
            for row in rows:
                sheet.addElement(cells := table.TableRow())
                for value in row or [None]:
                    cells.addElement(ods_cell(value))
    else:
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
    book.save(str(path))
    return path


def ods_cell(value):
    if value is None:
        return table.TableCell()
    if not isinstance(value, str):
        return table.TableCell(valuetype="float", value=value)
    cell = table.TableCell(valuetype="string")
    cell.addElement(text.P(text=value))
    return cell
