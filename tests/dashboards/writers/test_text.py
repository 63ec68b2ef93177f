from bandsweep.dashboards.tables.sheet import Cell, Grid, Group, Header, Sheet
from bandsweep.dashboards.writers.text import in_columns, write


def test_wide_characters_and_digits_stay_in_line():
    lines = [[Cell("中文"), Cell("1.50", bold=True, mark="*")], [Cell("a"), Cell("10.25")]]
    grid = Grid([Header("Arm", left=True), Header("Mean", over="A long title")], [Group("", lines)])
    assert write(Sheet("", [grid])).splitlines() == [
        "      A long title",
        "Arm          Mean",
        "──────────────────",
        "中文       ▸ 1.50*",
        "a           10.25",
        "──────────────────",
    ]


def test_text_is_neither_markup_nor_cropped_nor_coloured(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("FORCE_COLOR", "1")
    long = "[bold]x[/bold] :smile: " * 50 + "end"
    assert in_columns([[long, "1"], ["", "2"]], left=True) == [
        f"{long}  1",
        f"{' ' * len(long)}  2",
    ]


def test_blank_cells_keep_their_lines():
    assert in_columns([["a", ""], ["", ""]], left=False) == ["a", ""]
    assert in_columns([], left=True) == []
