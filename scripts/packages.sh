# Install outside the checkout, each time into a new environment, and run `tchmm compare`.
# PYTHONS names two interpreters: the oldest gets a wheel with the lowest dependencies, and a git URL; the newest gets
# the source archive. All tests run on the wheel and on the archive.
set -euo pipefail
project="$(cd "$(dirname "$0")/.." && pwd)"
read -r oldest newest <<<"${PYTHONS:-python3.14 python3.15}"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
cd "$work"

install() {
    "$2" -m venv "$1"
    "$1/bin/pip" install --quiet "${@:3}"
    "$1/bin/python" --version
    "$1/bin/tchmm" --version
    "$1/bin/tchmm" compare --alpha -0.15 --snr 10 | sed -n 1,4p
}

git clone --quiet "$project" clone
"$oldest" -m venv builder
builder/bin/pip install --quiet build
builder/bin/python -m build --outdir dist clone >build.log 2>&1 || { cat build.log; exit 1; }
lowest=$(builder/bin/python - <<'PYTHON'
import tomllib
with open("clone/pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]
extras = project["optional-dependencies"]
print(*(need.replace(">=", "==") for need in project["dependencies"] + extras["plot"] + extras["mic"] + extras["cluster"]))
PYTHON
)
install wheel "$oldest" "$(echo dist/*.whl)[test]" $lowest
install archive "$newest" "$(echo dist/*.tar.gz)[test]"
for name in wheel archive; do
    (cd clone && "../$name/bin/pytest" -q -n auto --dist loadfile)
done
install git "$oldest" "git+file://$project"
