"""The findings of `explore` in words, for the terminal and the page alike."""

from collections import Counter
from typing import Any

from contextures.exploring.names import Name
from contextures.exploring.novelty import Change, Trend
from contextures.runtime.errors import counted, listing

Summary = dict[str, Any]

_MOST_LISTED_COLUMNS = 8
_FITS = {
    "phrases": "have one of these words",
    "conditions": "meet these conditions",
    "paths": "have these words in their path",
}


def percent(share: float) -> str:
    if 0 < share < 0.001:
        return "under 0.1%"
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def title(summary: Summary) -> str:
    return f"What is in {summary['data'] or 'the data'}"


def of_page(summary: Summary, n_shown: int) -> str:
    care = "so share it only as you would the data"
    if n_shown == summary["rows"]:
        return f"This page holds all {n_shown:,} of your rows, {care}."
    return (
        f"This page holds {n_shown:,} of your {summary['rows']:,} rows, {care}. They are the "
        "typical and the odd ones, and a random draw. The groups' sizes count all the rows."
    )


def limits_of_page(has_cut_cells: bool, n_columns_left_out: int) -> list[str]:
    limits = []
    if has_cut_cells:
        limits.append("Long texts are cut at […] on this page, and its search ends there too.")
    if n_columns_left_out:
        limits.append(f"This page leaves out {n_columns_left_out:,} of the table's columns.")
    return limits


def tally_of_groups(summary: Summary) -> str:
    if not summary["groups_are_found"]:
        return "No clear groups"
    return counted(len(summary["groups"]), "group")


def of_groups(summary: Summary) -> str:
    rows, n_groups = f"The {summary['rows']:,} rows", len(summary["groups"])
    if summary["groups_are_found"]:
        groups = counted(n_groups, "group")
        if summary["groups_asked"]:
            return f"{rows} were divided into {groups}, as asked."
        return f"{rows} fall into {groups}."
    finding = f"{rows} form no clearer groups than noise would."
    if n_groups > 1:
        return f"{finding} So these {n_groups:,} groups are arbitrary cuts, and not kinds of row."
    return f"{finding} Any finer groups are arbitrary cuts, and not kinds of row."


def of_basis(summary: Summary) -> str:
    columns = summary["rests_on"]
    if not columns:
        return ""
    alone = " alone" if len(columns) == 1 else ""
    return f"Likeness rests on {listing(columns, _MOST_LISTED_COLUMNS)}{alone}."


def of_name(name: Name) -> str:
    """Say how well a name fits its group."""
    if name.share_inside is None or name.share_outside is None:
        return ""
    inside, outside = percent(name.share_inside), percent(name.share_outside)
    return f"{inside} of its rows {_FITS[name.basis]}, and {outside} of the others."


def of_draw(summary: Summary) -> str:
    """Say what rests on a draw, if the rows were on a cluster."""
    if not _is_drawn(summary):
        return ""
    return (
        f"The groups, their names and the map were found in a random {summary['rows_used']:,} "
        "rows, and the listed odd rows are among those. Every other row follows its nearest there, "
        "so the sizes and rows.csv cover them all."
    )


def _is_drawn(summary: Summary) -> bool:
    return bool(summary["rows_used"] < summary["rows"])


def tally_of_copies(summary: Summary) -> str:
    return _tally_of_copies(summary) + (" in a draw" if _is_drawn(summary) else "")


def _tally_of_copies(summary: Summary) -> str:
    n_copies = sum(summary["copies"].values())
    near = "near-" if summary["copies"]["near"] > summary["copies"]["exact"] else ""
    return {0: "No copies", 1: f"1 {near}copy"}.get(n_copies, f"{n_copies:,} {near}copies")


def of_copies(summary: Summary) -> str:
    if not _is_drawn(summary):
        return _of_copies(summary)
    in_draw = _of_copies(summary | {"rows": summary["rows_used"]})
    return (
        f"Copies were sought only within a random {summary['rows_used']:,} rows, so all the rows "
        f"may hold a far greater share. In that draw, {in_draw[0].lower()}{in_draw[1:]}"
    )


def _of_copies(summary: Summary) -> str:
    n_exact, n_near = summary["copies"]["exact"], summary["copies"]["near"]
    if not n_exact + n_near:
        return "No row is a copy or near-copy of another."
    repeat = f"{_rows_that(n_exact + n_near, summary, 'repeats', 'repeat')} an earlier one"
    if n_exact and n_near:
        return f"{repeat}: {n_exact:,} exactly, and {n_near:,} nearly."
    return f"{repeat} exactly." if n_exact else f"{repeat}, with small changes."


def _rows_that(count: int, summary: Summary, does: str, do: str) -> str:
    if count == 1:
        return f"1 row {does}"
    return f"{count:,} rows ({percent(count / summary['rows'])}) {do}"


def tally_of_odd(summary: Summary) -> str:
    return counted(summary["odd_rows"], "odd row") if summary["odd_rows"] else "No odd rows"


def of_odd(summary: Summary) -> str:
    if not summary["odd_rows"]:
        return "No row stands out from the others."
    return f"{_rows_that(summary['odd_rows'], summary, 'stands', 'stand')} out from the others."


def of_set(n_rows: int, are_exact: bool) -> str:
    return f"{n_rows:,} rows that are {'the same' if are_exact else 'nearly the same'}"


def tally_of_new(summary: Summary) -> str:
    n_new = summary["since"]["new_rows"]
    return counted(n_new, "new row") if n_new else "No new kind"


def of_new(summary: Summary) -> str:
    since = summary["since"]
    older = f"the older data ({since['data']})" if since["data"] else "the older data"
    if not since["alarm"]:
        return f"No new kind of row has turned up since {older}."
    are = _rows_that(since["new_rows"], summary, "is", "are")
    return f"{are} of a kind that {older} has next to none of."


def changed_groups(summary: Summary) -> list[dict[str, Any]]:
    """Return the groups that are new, grew or shrank, the greatest change first."""
    changed = [group for group in summary["groups"] if group["change"] != Trend.SAME]
    return sorted(changed, key=lambda group: -abs(group["share"] - group["share_before"]))


def of_changes(summary: Summary) -> str:
    counts = Counter(group["change"] for group in changed_groups(summary))
    verbs = {Trend.NEW: "turned up", Trend.GREW: "grew", Trend.SHRANK: "shrank"}
    parts = [f"{counted(counts[each], 'group')} {verbs[each]}." for each in verbs if counts[each]]
    parts = parts or ["No group clearly grew or shrank."]
    if share := summary["since"]["gone_share"]:
        parts.append(f"Of the older rows, {percent(share)} were of a kind that is now gone.")
    return " ".join(parts)


def of_change(change: Change) -> str:
    if change.trend is Trend.SAME:
        return ""
    return (
        "new" if change.trend is Trend.NEW else f"{change.trend} from {percent(change.old_share)}"
    )


def of_findings(summary: Summary) -> list[str]:
    """Return what was found beside the groups."""
    since = [f"{of_new(summary)} {of_changes(summary)}"] if summary["since"] else []
    return list(filter(None, [of_draw(summary), *since, of_copies(summary), of_odd(summary)]))
