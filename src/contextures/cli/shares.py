"""The terminal's answer to "How many?"."""

from typing import Any

from contextures.cli.terminal import WIDTH, print_table
from contextures.runtime.advice import wrapped


def print_shares(summary: dict[str, Any], at_top: bool) -> None:
    """They come at the top, in full, if they are what the user came for. Otherwise a line does."""
    from contextures.report import shares

    if not summary["shares"] or shares.leads(summary) != at_top:
        return
    answer = shares.how_many(summary)
    lines = [wrapped(f"{answer['question']} {answer['headline']}", WIDTH)]
    lines.append(wrapped(answer["detail"], WIDTH, "  "))
    if not at_top:
        print("", *lines, sep="\n")
        return
    print(*lines, "", sep="\n")
    for panel in shares.panels(summary):
        header, rows = shares.table(summary, panel)
        if panel.by is None and len(rows) <= shares.CLASSES_IN_A_HEADLINE:
            continue
        print_table(header, rows)
        said = [] if panel.by is None else shares.differences(summary, panel.by)
        for sentence in filter(None, [*said, panel.left_out]):
            print(wrapped(sentence, WIDTH, "  "))
        print()
