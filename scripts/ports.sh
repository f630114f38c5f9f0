# The kernels' tests on other builds: clang, plain floats, 16 lanes, and aarch64 under qemu.
# It needs micromamba, and on Debian 12 (x86-64): apt-get install clang gcc-aarch64-linux-gnu qemu-user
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

# conda-forge's Python for aarch64 is unpacked into a folder; nothing is installed.
root="$PWD/build/aarch64/root"
version="$(cat .python-version)"
if [ ! -d "$root/site" ]; then
    micromamba create --quiet --yes --platform linux-aarch64 --prefix "$root" --channel conda-forge \
        "python=$version" libstdcxx
    "$BIN/pip" install --quiet --target "$root/site" --only-binary :all: --python-version "$version" \
        --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 --platform manylinux2014_aarch64 \
        numpy scipy hypothesis pytest
fi
CC=aarch64-linux-gnu-gcc LDSHARED="aarch64-linux-gnu-gcc -shared" _PYTHON_HOST_PLATFORM=linux-aarch64 \
    SETUPTOOLS_EXT_SUFFIX=".cpython-${version/./}-aarch64-linux-gnu.so" \
    CFLAGS="-I$root/include/python$version" build_variant aarch64
echo aarch64
# On qemu 7's default processor, NumPy's own matrix products come out wrong.
PYTHONPATH="$PWD/build/aarch64/lib:$root/site" qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu \
    "$root/bin/python" -m pytest -q tests/kernel
