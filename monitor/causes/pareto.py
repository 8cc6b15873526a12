"""The defect codes of an incident, most frequent first, and which of them rose."""

import polars as pl

from monitor.causes.engine.candidates import SURE_DB
from monitor.causes.engine.defects import rise_db
from monitor.causes.results import DefectCode, shown_db
from monitor.causes.window import Window
from monitor.core.kinds import Kind

MOST_CODES = 20


def defect_codes(window: Window, onset: int) -> list[DefectCode]:
    """The rows from `onset` on against those before. A code stands for all of its event's failures."""
    rows = window.rows
    events = pl.DataFrame(
        {"code": window.events["defect"], "count": rows.amount if rows.kind == Kind.VALUE else rows.outcome}
    )
    count, is_since = pl.col("count"), pl.col("index") >= onset
    codes = (
        events.with_row_index()
        .filter(pl.col("code").is_not_null(), count > 0)
        .group_by("code")
        .agg(
            since=count.filter(is_since).sum(),
            before=count.filter(~is_since).sum(),
            clump=(count**2).sum() / count.sum(),
        )
        .sort(-pl.col("since"), "code")
    )
    if codes.is_empty():
        return []
    earlier, later = float(rows.amount[:onset].sum()), float(rows.amount[onset:].sum())
    since, before, clump = (codes[name].to_numpy() for name in ("since", "before", "clump"))
    evidence = rise_db(before, since, later / (earlier + later), clump)
    return [
        DefectCode(
            code=code,
            count=count_since,
            share=count_since / float(since.sum()),
            rate=count_since / later,
            rate_before=count_before / earlier if earlier else None,
            evidence_db=shown_db(db) if earlier else None,
            rose=bool(earlier and db >= SURE_DB),
        )
        for (code, count_since, count_before, _), db in zip(codes.head(MOST_CODES).iter_rows(), evidence, strict=False)
        if count_since
    ]
