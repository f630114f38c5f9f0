# Sourced by the other scripts. build_variant NAME builds the package into build/NAME/lib with the caller's
# CC, CFLAGS and LDFLAGS, and leaves the installed one alone.
set -euo pipefail
cd "$(dirname "$0")/.."
BIN="${BIN:-$PWD/.venv/bin}"

build_variant() {
    mkdir -p "build/$1"
    "$BIN/python" setup.py --quiet build --build-base "build/$1" --build-lib "build/$1/lib" >"build/$1/log" 2>&1 ||
        { cat "build/$1/log"; return 1; }
}
