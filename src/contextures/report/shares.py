"""The answer to "How many?" in words and tables, for the terminal and the page."""

from collections.abc import Callable
from dataclasses import dataclass

from contextures.evaluation.shares import Origin
from contextures.report.words import AmountWriter, Summary, Table, bars, span
from contextures.runtime.errors import counted
from contextures.targets import Tags
from contextures.targets.digits import share_text

CLASSES_IN_A_HEADLINE = 3
_MOST_CLASSES = 30
_MOST_SEGMENTS = 24
_MOST_CHART_LINES = 48
_MOST_STATEMENTS = 8
_NAMED_SEGMENTS = 3
_SMALL_SHARE = 0.1  # below this, and as far from the top, a whole percentage is too coarse


@dataclass(frozen=True)
class SharePanel:
    """The shares of some classes in some segments of the column `by`, or else in the whole.

    `blocks` has a title and some lines for each, and `left_out` says what only the file has.
    """

    by: str | None
    blocks: dict[str, list[tuple[str, Summary]]]
    left_out: str = ""


def leads(summary: Summary) -> bool:
    """Say whether the shares are what the user came for."""
    return bool(summary["counting"] and summary["counting"]["is_asked_for"])


def are_shares(summary: Summary) -> bool:
    """Say whether the figures are shares of the rows, and not a mean."""
    return summary["counting"]["are_shares"]


def shown_by(summary: Summary) -> Callable[[float], str]:
    return _percent if are_shares(summary) else AmountWriter.of(summary)


def with_ends(summary: Summary, share: Summary) -> str:
    shown = shown_by(summary)
    if share["low"] is None or share["low"] == share["high"]:
        return shown(share["value"])
    if are_shares(summary):
        return share_text(share["value"], share["low"], share["high"], shown)
    return f"{shown(share['value'])} ({span(share, shown)})"


def how_many(summary: Summary) -> dict[str, str]:
    """Return the question, the shares in a sentence, and what they rest on."""
    whole, rows = _of_whole(summary), counted(summary["rows"], "row")
    if are_shares(summary):
        named = whole[:CLASSES_IN_A_HEADLINE]
        verb = "have" if summary["task"] == Tags.task else "are"
        parts = [f"{with_ends(summary, each)} {verb} “{each['class']}”" for each in named]
        question, headline = "How many?", f"Of all {rows}, {'; '.join(parts)}."
    else:
        question = "How much?"
        headline = f"The mean of all {rows} is {with_ends(summary, whole[0])}."
    if whole[0]["low"] is None:
        headline = f"Only a guess, which may be far off: {headline[0].lower()}{headline[1:]}"
    detail = " ".join(filter(None, [_basis(summary["counting"]), _to_narrow(summary["counting"])]))
    return {"question": question, "headline": headline, "detail": detail}


def panels(summary: Summary) -> list[SharePanel]:
    whole = _of_whole(summary)
    lines = [(_title(each), each) for each in whole[:_MOST_CLASSES]]
    columns = dict.fromkeys(each["by"] for each in summary["counting"]["segments"])
    of_whole = SharePanel(None, {"": lines}, _left_out(len(whole) - len(lines), 0))
    return [of_whole, *(_panel(summary, by) for by in columns)]


def table(summary: Summary, panel: SharePanel) -> Table:
    if panel.by is None:
        rows = [[name, with_ends(summary, share)] for name, share in panel.blocks[""]]
        return ["Class", "Share of all rows"] if are_shares(summary) else ["", "All rows"], rows
    sizes = {
        each["segment"]: [f"{each['rows']:,}", f"{each['drawn_labels']:,}"]
        for each in summary["counting"]["segments"]
        if each["by"] == panel.by
    }
    rows = [
        [lines[0][0], *sizes[lines[0][0]], *(with_ends(summary, share) for _, share in lines)]
        for lines in zip(*panel.blocks.values(), strict=True)
    ]
    return [panel.by, "Rows", "Drawn labels", *panel.blocks], rows


def table_bars(panel: SharePanel) -> list[dict[str, str]] | None:
    shares = [share for _, share in panel.blocks[""]]
    return None if shares[0]["low"] is None else bars(shares, from_zero=True)


def differences(summary: Summary, by: str) -> list[str]:
    """Say which differences between the segments are real, the clearest first."""
    if summary["counting"]["labels_to_halve"] is None:
        return ["Without intervals, no difference can be told from luck."]
    mirrored = _mirrored_class(summary)
    lower: dict[tuple[str, str], list[str]] = {}
    for each in summary["counting"]["differences"]:
        if each["by"] == by and each["class"] not in mirrored:
            subject = (
                f"“{each['class']}” is more common" if are_shares(summary) else "The mean is higher"
            )
            lower.setdefault((subject, each["higher"]), []).append(each["lower"])
    found = [
        f"{subject} in “{name}” than in {_some(others)}."
        for (subject, name), others in lower.items()
    ]
    if not found:
        return ["No difference is larger than luck could make it."]
    if len(found) > _MOST_STATEMENTS:
        return [*found[:_MOST_STATEMENTS], "summary.json lists more."]
    return [*found, "Any other difference may be luck."]


def _percent(share: float) -> str:
    is_extreme = 0 < min(share, 1 - share) < _SMALL_SHARE
    return f"{share:.1%}" if is_extreme else f"{share:.0%}"


def _of_whole(summary: Summary) -> list[Summary]:
    """Return the shares of all rows, the largest first."""
    whole = (each for each in summary["shares"] if each["by"] is None)
    return sorted(whole, key=lambda each: -each["value"])


def _title(share: Summary) -> str:
    return "Mean" if share["class"] is None else str(share["class"])


def _mirrored_class(summary: Summary) -> list[object]:
    """Of two classes whose shares add up to 1, the commoner says nothing of its own."""
    whole = _of_whole(summary)
    is_pair = len(whole) == 2 and abs(whole[0]["value"] + whole[1]["value"] - 1) < 1e-9
    return [whole[0]["class"]] if is_pair else []


def _panel(summary: Summary, by: str) -> SharePanel:
    """Take the largest segments in their own order, and the classes that differ or are largest."""
    counting = summary["counting"]
    segments = [each for each in counting["segments"] if each["by"] == by]
    largest = sorted(segments, key=lambda each: -each["rows"])[:_MOST_SEGMENTS]
    names = [each["segment"] for each in segments if each in largest]
    differing = {each["class"] for each in counting["differences"] if each["by"] == by}
    whole = [each for each in _of_whole(summary) if each["class"] not in _mirrored_class(summary)]
    whole.sort(key=lambda each: each["class"] not in differing)
    shown = whole[: min(_MOST_CHART_LINES // len(names), 2 * CLASSES_IN_A_HEADLINE)]
    shares = {
        (each["class"], each["segment"]): each for each in summary["shares"] if each["by"] == by
    }
    blocks = {
        _title(each): [(name, shares[each["class"], name]) for name in names] for each in shown
    }
    return SharePanel(by, blocks, _left_out(len(whole) - len(shown), len(segments) - len(names)))


def _left_out(n_classes: int, n_segments: int) -> str:
    parts = [f"{n_classes:,} more {'class' if n_classes == 1 else 'classes'}"] * bool(n_classes)
    parts += [counted(n_segments, "smaller segment")] * bool(n_segments)
    return f"shares.csv also has {' and '.join(parts)}." if parts else ""


def _some(names: list[str]) -> str:
    parts = [f"“{name}”" for name in names[:_NAMED_SEGMENTS]]
    if len(names) > _NAMED_SEGMENTS:
        parts.append(counted(len(names) - _NAMED_SEGMENTS, "other"))
    return " or ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _basis(counting: Summary) -> str:
    labels, origin = counted(counting["drawn_labels"], "label"), counting["origin"]
    if origin == Origin.ALL:
        return "Every row has a label, so that is exact."
    if origin == Origin.CHOSEN:
        return (
            "No label was drawn at random, so that is only the model's word, with no interval. "
            "It tends to overstate whatever the labelled rows were chosen for, as after a search."
        )
    if origin == Origin.UNLIKE:
        return "The labelled rows are unlike the others, so there is no interval."
    how = "are counted from"
    if counting["uses_model"]:
        how = "are the model's predictions, corrected by its misses on"
    text = f"The ranges are 95% intervals. The figures {how} {labels}"
    if origin == Origin.UNKNOWN:
        return f"{text}, which are taken to have been drawn at random."
    text += " that were drawn with known chances."
    if counting["skipped_rows"]:
        text += f" They allow for any label on {counted(counting['skipped_rows'], 'skipped row')}."
    return text


def _to_narrow(counting: Summary) -> str:
    n_more = counting["labels_to_halve"]
    if n_more is None:
        return "Draw some rows with the goal “count” to get an interval."
    if not n_more:
        return ""
    condition = ", if the skipped rows get a label too" if counting["skipped_rows"] else ""
    return f"About {counted(n_more, 'more label')} would halve the intervals{condition}."
