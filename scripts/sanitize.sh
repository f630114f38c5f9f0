# The kernels' tests under AddressSanitizer and UBSan, on each instruction set that this machine runs.
# This build also tallies each log-addition where it is made, and the tests hold every reported count against that.
source "$(dirname "$0")/build_variant.sh"

TCHMM_BUILDS="$("$BIN/python" -c "from tchmm.kernels import AVAILABLE; print(*AVAILABLE)")"
export TCHMM_BUILDS
checks="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
# Scratch memory normally comes in shared blocks, which would hide an overrun from one array into the next.
CC=gcc CFLAGS="$checks -DTCHMM_SEPARATE_BLOCKS -DTCHMM_TALLY" LDFLAGS="$checks" TCHMM_OPTIMISE=-O0 build_variant sanitize

export PYTHONPATH="$PWD/build/sanitize/lib" ASAN_OPTIONS=detect_leaks=0 TCHMM_TALLY=1
export LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)"
"$BIN/python" -c "from tchmm.kernels import viterbi; assert 'build/sanitize' in viterbi.__file__"
for name in $TCHMM_BUILDS; do
    echo "sanitizers, $name"
    TCHMM_ISA=$name "$BIN/pytest" -q -n auto --capture=sys tests/kernel -k "not million and not hundred_thousand"  # precision only
done
