# The kernels' tests on other builds: clang, plain floats, 16 lanes, and aarch64 under qemu.
# On Debian 12 (x86-64) with Python 3.11: apt-get install clang gcc-aarch64-linux-gnu qemu-user
source "$(dirname "$0")/build_variant.sh"

check() {
    echo "$1"
    PYTHONPATH="$PWD/build/$1/lib" "$BIN/pytest" -q -n auto tests/kernel
}

CC=clang LDSHARED="clang -shared" build_variant clang
check clang
# With one lane nothing can idle, so here the tally is of every addition that is executed.
export TCHMM_BUILDS=baseline
CFLAGS="-DTCHMM_PLAIN_FLOAT -DTCHMM_TALLY" build_variant plain-float
TCHMM_TALLY=1 check plain-float
# AVX-512's lane count, in instructions that any machine runs.
CFLAGS=-DTCHMM_VECTOR_BYTES=64 TCHMM_OPTIMISE=-O1 build_variant 16-lanes
check 16-lanes

# Debian's arm64 Python is unpacked into a folder; nothing is installed.
root="$PWD/build/aarch64/root"
if [ ! -x "$root/usr/bin/python3.11" ]; then
    mkdir -p "$root"/apt/{lists,archives}/partial && touch "$root/apt/status"
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::Lists="$root/apt/lists"
        -o Dir::State::status="$root/apt/status" -o Dir::Cache="$root/apt" -o Dir::Cache::archives="$root/apt/archives")
    "${apt[@]}" update
    "${apt[@]}" install -y --download-only --no-install-recommends python3.11 libpython3.11-dev libstdc++6
    for package in "$root"/apt/archives/*.deb; do dpkg -x "$package" "$root"; done
    "$BIN/pip" install --quiet --target "$root/site" --only-binary :all: --python-version 3.11 \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 numpy scipy hypothesis pytest
fi
CC=aarch64-linux-gnu-gcc LDSHARED="aarch64-linux-gnu-gcc -shared" _PYTHON_HOST_PLATFORM=linux-aarch64 \
    SETUPTOOLS_EXT_SUFFIX=.cpython-311-aarch64-linux-gnu.so \
    CFLAGS="-I$root/usr/include/python3.11 -idirafter $root/usr/include" build_variant aarch64
echo aarch64
PYTHONPATH="$PWD/build/aarch64/lib:$root/site" qemu-aarch64 -L "$root" "$root/usr/bin/python3.11" -m pytest -q tests/kernel
