#!/usr/bin/env bash
# Installs the committed code into clean environments, as a user would, and uses each one.
# Name the checks to run; by default, all.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
git clone -q "$root" source

fresh() {
  python3 -m venv --clear env
  env/bin/pip install -q -c source/constraints-dev.txt "$@"
  env/bin/pip check
}

demo_without_torch() {
  env/bin/python -c "import importlib.util as u; assert not u.find_spec('torch')"
  env/bin/contextures demo --overwrite
}

for check in ${*:-wheel git neural pretrained distributed lowest}; do
  echo "== $check"
  case $check in
  wheel)
    python3 -m pip wheel -q --no-deps -w dist ./source
    fresh dist/*.whl
    demo_without_torch
    ;;
  git)
    fresh "git+file://$root"
    demo_without_torch
    ;;
  neural)
    fresh "./source[neural]"
    env/bin/python source/examples/make_data.py recordings
    env/bin/contextures fit recordings --steps 5 --out sounds
    ;;
  pretrained)
    fresh "./source[pretrained]"
    printf 'text\nsome words to embed\n' >words.csv
    env/bin/contextures embed words.csv --model sentence-transformers/all-MiniLM-L6-v2 -o z.csv
    ;;
  distributed)
    fresh "./source[distributed]"
    env/bin/python -c "import numpy; numpy.save('X.npy', numpy.random.rand(500, 3))"
    env/bin/contextures fit X.npy --context rbf --dim 4 --scheduler local --out spread
    ;;
  lowest)
    python3 source/scripts/lowest_versions.py >lowest.txt
    fresh -c lowest.txt "./source[dev,pretrained,distributed]"
    (cd source && OMP_NUM_THREADS=1 ../env/bin/pytest -q -n "${WORKERS:-2}" --tb=short)
    ;;
  *) echo "There is no check called $check." && exit 2 ;;
  esac
done
