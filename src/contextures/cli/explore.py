"""The command that shows what is in some data before any of it is labelled."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from contextures.cli.options import (
    DataOptions,
    Flag,
    Output,
    PretrainedOptions,
    Repeated,
    RunOptions,
)
from contextures.cli.terminal import WIDTH, print_json, print_table
from contextures.runtime.advice import wrapped

_PRINTED_GROUPS = 10  # the page has the rest
_PRINTED_CHARACTERS = 70  # of a name


def explore(
    data: Path,
    /,
    *,
    out: Output,
    n_groups: Annotated[int | None, Parameter(name="--groups")] = None,
    since: Path | None = None,
    show: Repeated = (),
    scheduler: str | None = None,
    overwrite: Flag = False,
    source: DataOptions = DataOptions(),
    pretrained: PretrainedOptions = PretrainedOptions(),
    run: RunOptions = RunOptions(),
) -> None:
    """See what is in the data, without labels: its groups, a map, copies and odd rows.

    Args:
        data: A table, a matrix, or a folder of documents, images or recordings. With --text, that
            column alone decides which rows are alike.
        out: A folder for explore.html, groups.csv and rows.csv. The page holds your rows.
        n_groups: How many groups to make. By default, as many as the rows suggest.
        since: Older data of the same kind, to see what is new and which groups grew or shrank.
        show: A column to show and to colour by, but not to learn from. Repeat it for several.
            One that is only in --drop stays off the page.
        scheduler: As for fit.
        overwrite: Replace an earlier result.
    """
    from contextures.report.exploration import words
    from contextures.store.explorations import GROUPS, PAGE, ROWS
    from contextures.workflows import explore_file

    result = explore_file(
        source.file(data, scheduler=scheduler, **pretrained.arguments()),
        out,
        n_groups=n_groups,
        since=since,
        show=show,
        overwrite=overwrite,
        scale=source.scale,
        random_state=run.seed,
        **run.resources(),
    )
    summary = result.summary
    if run.json:
        print_json(summary | {"out": str(out)})
        return
    print(wrapped(f"{words.of_groups(summary)} {words.of_basis(summary)}", WIDTH))
    if len(summary["groups"]) > 1:
        _print_groups(summary["groups"])
    for line in words.of_findings(summary):
        print(wrapped(line, WIDTH))
    print(f"\nOpen {out / PAGE}. It holds your rows. {GROUPS} and {ROWS} are beside it.")
    print(result.next_step)


def _print_groups(groups: list[dict]) -> None:
    largest = groups[:_PRINTED_GROUPS]
    columns = {
        "Group": [str(group["group"]) for group in largest],
        "Rows": [f"{group['size']:,}" for group in largest],
        "Name": [_printable(group["name"]) for group in largest],
    }
    if "change" in groups[0]:
        columns["Change"] = [group["change"] for group in largest]
    print()
    print_table(list(columns), zip(*columns.values(), strict=True))
    if len(groups) > _PRINTED_GROUPS:
        print(f"  and {len(groups) - _PRINTED_GROUPS:,} more")
    print()


def _printable(name: str) -> str:
    """A name is made of the user's cells, whose control characters a terminal would obey."""
    plain = "".join(character if character.isprintable() else " " for character in name)
    return plain if len(plain) <= _PRINTED_CHARACTERS else f"{plain[:_PRINTED_CHARACTERS]}…"
