"""Plain text tables, which print and paste as they look."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len


def table(head: Sequence[str], rows: Iterable[Sequence[str]], names: int = 1) -> str:
    """The first `names` columns are set to the left, and the rest to the right."""
    lines = [head, *rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])

    def padded(column: int, text: str) -> str:
        space = " " * (widths[column] - cell_len(text))
        return text + space if column < names else space + text

    return "\n".join("  " + "  ".join(padded(*cell) for cell in enumerate(line)).rstrip() for line in lines)
