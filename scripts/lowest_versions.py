"""Print the lowest versions that pyproject.toml allows, as constraints for pip."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
LOWER_BOUND = re.compile(r"(?P<name>[\w.-]+)(\[.*\])?>=(?P<version>[\d.]+)")
#: Any other build of torch brings several GB, so it stays as constraints-dev.txt has it.
NOT_LOWERED = {"torch"}
#: These extras hold our own tools, and nothing that a user installs.
TOOLS = {"dev", "bench"}


def requirements() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    found = list(project["dependencies"])
    for extra, its_requirements in project["optional-dependencies"].items():
        if extra not in TOOLS:
            found += its_requirements
    return found


def main() -> None:
    for requirement in requirements():
        bound = LOWER_BOUND.match(requirement)
        if bound and bound["name"] not in NOT_LOWERED:
            print(f"{bound['name']}=={bound['version']}")


if __name__ == "__main__":
    main()
