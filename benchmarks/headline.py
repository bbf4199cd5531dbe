"""Rerun the headline benchmarks, and write their tables into the manual.

A page marks a table's place with `<!-- NAME -->` and `<!-- end -->`. The table is the last one that
the benchmark of that name prints. They run one after another, and need an otherwise idle machine.
"""

import re
import subprocess
import sys
from pathlib import Path

from common import parser

HERE = Path(__file__).parent
PAGES = [HERE.parent / "docs" / name for name in ("peers.md", "benchmarks.md")]
#: Each table's script, with its arguments.
BENCHMARKS = {
    "tables": "few_labels.py --data {data} --cache {cache}",
    "texts": "text_labels.py --data {data} --cache {cache} --seeds 0 1 2",
    "fine-tuning": "fine_tuning.py --data {data}",
    "groups": "groups.py --data {data} --cache {cache} --parts quality",
    "shares": "shares.py --data {data}",
    "finding": "finding.py screening --data {data}",
    "embeddings": "speed.py --data {data} --only magic diamonds million",
    "verdicts": "verdicts.py --data {data} --only tables --seeds 5 6 7",
    "choosing": "chosen_labels.py --data {data} --check 0.2 --seeds 0 1",
    "tags": "tags.py --data {data} --seeds 10 11 12",
    "guesses": "guesses.py --data {data} --sets climate_stance politeness sms_rules --draws 3",
    "filling": "filled.py --data {data} --draws 2",
    "cores": "cores.py --data {data} --rounds 1",
    "limits": "waiting.py --data {data} --only limits",
    "serving": "waiting.py --data {data} --only serving",
    "cluster": "cluster_texts.py",
}
TABLE = re.compile(r"^\|.*\n\| ---.*\n(?:\|.*\n)+", re.MULTILINE)


def last_table(printed):
    return TABLE.findall(printed)[-1]


def with_table(page, name, table):
    """Return the page's text, with the table in the place that is marked with `name`, if any."""
    place = re.compile(f"<!-- {name} -->.*?<!-- end -->", re.DOTALL)
    return place.sub(lambda _: f"<!-- {name} -->\n\n{table}\n<!-- end -->", page)


def run(name, data, cache):
    script, *arguments = (word.format(data=data, cache=cache) for word in BENCHMARKS[name].split())
    line = [sys.executable, HERE / script, *arguments]
    return subprocess.run(line, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS)
    arguments.add_argument(
        "--cache",
        type=Path,
        default=Path("benchmark-cache"),
        help="keeps the peers' results, and the vectors that they and we start from",
    )
    given = arguments.parse_args()
    for name in given.only:
        printed = run(name, given.data, given.cache)
        print(f"{name}\n\n{printed}", flush=True)
        for path in PAGES:
            page = path.read_text(encoding="utf-8")
            path.write_text(with_table(page, name, last_table(printed)), encoding="utf-8")
    print("Check that the sentences beside the tables, and the README's figures, still hold.")


if __name__ == "__main__":
    main()
