from datetime import date, datetime, time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalshelf.contracts.errors import Invalid
from evalshelf.contracts.files import Reading
from evalshelf.formats.files.case_files import read_case_file
from evalshelf.formats.files.number_formats import shown
from tests.support.workbooks import Shown, opendocument, opendocument_row, with_parts, workbook, zipped

ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'
LOOKS = [
    *[
        (0.15, "0%", "15%"),
        (0.12345, "0.00%", "12.35%"),
        (12.5, '"$"#,##0.00', "$12.50"),
        (1.1, "0.00", "1.10"),
    ],
    *[
        (2134, "00000", "02134"),
        (1234567.891, "#,##0", "1,234,568"),
        (2.5, "0", "3"),
        (1.005, "0.00", "1.01"),
    ],
    *[(-12.5, "$#,##0.00", "-$12.50"), (-0.001, "0.00", "0.00"), (0.5, "#.##", ".5"), (7, "@", "7")],
    *[(1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"), (-5, "0.0;[Red](0.0)", "(5.0)"), (3, '0 "kg"', "3 kg")],
    *[(1234.5, ACCOUNTING, "$1,234.50"), (-3, ACCOUNTING, "$(3.00)"), (0, ACCOUNTING, "$-")],
    *[
        (5551234567, "(000) 000-0000", "(555) 123-4567"),
        (12345, "0.00E+00", "1.23E+04"),
        (1500, '0.0,"k"', "1.5k"),
    ],
    *[(date(2026, 3, 1), "dd/mm/yyyy", "01/03/2026"), (date(2026, 3, 1), "yyyy-mm-dd", "2026-03-01")],
    *[(date(2026, 3, 1), "[$-409]mmmm d, yyyy;@", "March 1, 2026"), (time(14, 5), "h:mm AM/PM", "2:05 PM")],
    (datetime.fromisoformat("2026-03-01T09:05:07"), "d.m.yy hh:mm:ss", "1.3.26 09:05:07"),
]


def read(data, **reading):
    return read_case_file(data, "a.xlsx", {}, Reading(**reading))


def test_cells_are_read_as_the_sheet_shows_them():
    file = read(workbook(["input", "reference"], *([code, Shown(value, code)] for value, code, _ in LOOKS)))
    assert ([case.reference for case in file.checked()], file.warnings) == ([text for *_, text in LOOKS], [])


def test_other_formats_and_errors_are_named():
    rows = [["a", Shown(0.5, "# ?/?")], ["b", Shown(date(2026, 3, 1), "mm-dd-yy")], ["c", "#N/A"]]
    file = read(workbook(["input", "reference"], *rows))
    assert [case.reference for case in file.checked()] == ["0.5", "2026-03-01", None]
    errors, unusual = file.warnings
    assert errors.endswith("read as empty: B4 (#N/A).") and unusual.endswith("ISO date: B2, B3.")


@given(
    st.floats(allow_nan=False, allow_infinity=False) | st.dates(),
    st.text('0#?.,%;"\\[]$E+ymdhs/_* -', max_size=12),
)
def test_any_format_gives_text_or_none(value, code):
    assert isinstance(shown(value, code), str | None)


@given(st.integers(-(10**13), 10**13))
def test_a_format_with_enough_places_keeps_the_value(cents):
    assert shown(cents / 100, "#,##0.00") == f"{cents / 100:,.2f}"


def test_each_row_of_a_merged_cell_has_its_text():
    def merge(book):
        for cells in ("A1:C1", "A3:A5", "A6:A7", "B6:B7"):
            book.active.merge_cells(cells)

    rows = [["Title"], ["topic", "input"], ["refunds", "a"], [None, "b"], [None, "c"], ["tall", "d"]]
    found = read(workbook(*rows, edit=merge)).checked()
    assert [(case.metadata["topic"], case.input) for case in found] == [
        *(("refunds", c) for c in "abc"),
        ("tall", "d"),
    ]


def test_the_first_visible_sheet_with_a_table_is_read_unless_another_is_chosen():
    def more(book):
        book.active.sheet_state = "hidden"
        for name, rows in {
            "Read me": [["Ask the team"]],
            "March": [["input"], ["new"]],
            "April": [["input"], ["newer"]],
        }.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.active = 1

    data = workbook(["input"], ["old"], edit=more)
    file = read(data)
    assert (file.cases[0].input, file.how.sheet, file.how.sheets) == (
        "new",
        "March",
        ["Sheet", "Read me", "March", "April"],
    )
    assert file.warnings == ["Read only the sheet 'March'. Choose another to read Sheet, Read me, April."]
    assert [read(data, sheet=name).cases[0].input for name in ("april", "Sheet")] == ["newer", "old"]
    with pytest.raises(Invalid, match="The sheets are: Sheet, Read me, March, April"):
        read(data, sheet="May")


def test_an_opendocument_sheet_is_read_and_a_binary_workbook_is_named():
    rows = (
        opendocument_row("input")
        + opendocument_row("Hi", 2)
        + '<table:table-row table:number-rows-repeated="999999"/>'
    )
    assert {case.input for case in read(opendocument(rows)).cases} == {"Hi"}
    with pytest.raises(Invalid, match="binary Excel workbook"):
        read(zipped({"xl/workbook.bin": b"x"}))


def test_what_some_programs_write_beside_valid_xml_is_read():
    sheet = '<x:worksheet xmlns:x="x"><x:sheetData>{}</x:sheetData></x:worksheet>'
    rows = (
        f'<x:row><x:c t="inlineStr"><x:is><x:t>{text}</x:t></x:is></x:c></x:row>'
        for text in ("input", "é\x0b1")
    )
    data = with_parts(workbook(["input"]), sheet="\ufeff" + sheet.format("".join(rows)))
    assert [case.input for case in read(data).cases] == ["é\x0b1"]
