"""tchmm inside other people's programs: threads, fork, memory, Ctrl-C and limits."""

import inspect
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import soundfile
from threadpoolctl import threadpool_info, threadpool_limits
from voices import RATE, synthetic

import tchmm
from tchmm.parallel import one_blas_thread

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's resource limits")
CLIPS = synthetic("test")[0]
PRELUDE = """
import resource, signal, sys, time
import numpy as np, tchmm
recognizer = tchmm.load(sys.argv[1])
chain = np.where(np.eye(4) + np.eye(4, k=1), -1.0, -np.inf)
"""


def run(script, model_file, cwd=None):
    line = [sys.executable, "-c", PRELUDE + script, model_file]
    done = subprocess.run(
        line, capture_output=True, text=True, cwd=cwd, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_public_signatures_can_be_inspected():
    """`inspect` evaluates annotations, and some name what only a type checker imports."""
    public = [getattr(tchmm, name) for name in tchmm.__all__]
    methods = [method for kind in filter(inspect.isclass, public) for method in vars(kind).values()]
    functions = list(filter(inspect.isfunction, public + methods))
    assert len([inspect.signature(function) for function in functions]) > 50


def test_eight_threads_give_the_serial_results(recognizer):
    serial = [recognizer.recognize(clip, RATE) for clip in CLIPS]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda clip: recognizer.recognize(clip, RATE), CLIPS * 16)) == serial * 16


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_it_works_after_fork(recognizer):
    expected, context = recognizer.recognize_many(CLIPS * 5, RATE, n_jobs=2), multiprocessing.get_context("fork")
    child = context.Process(target=lambda: sys.exit(recognizer.recognize_many(CLIPS * 5, RATE, n_jobs=2) != expected))
    child.start()
    child.join(60)
    assert child.exitcode == 0


@linux_only
def test_a_million_calls_leak_nothing(model_file):
    script = """
scores, slots, clip = -np.ones((6, 4)), [[0, 5]] * 4, np.sin(np.arange(2000.0) ** 1.5)
def work(n):
    for i in range(n):
        tchmm.viterbi(scores, chain)
        if i % 50 == 0:
            tchmm.viterbi_batch(scores[None], chain, slots, lengths=[5])
            try:
                tchmm.viterbi(scores * np.nan, chain)
            except tchmm.InputError:
                pass
        if i % 200 == 0:
            recognizer.recognize(clip, 16000)
    return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
before = work(50_000)
print(work(1_000_000) - before)"""
    assert int(run(script, model_file)) < 500_000


@linux_only
@pytest.mark.parametrize(
    "work",
    [
        *(
            f"tchmm.{name}(np.zeros((10**5, 1)), -{size} * np.ones((3000, 3000)), None, [0] * 3000, columns=[0] * 3000)"
            for name, size in [("viterbi", 1), ("forward", 1), ("forward", 99)]
        ),
        "recognizer.recognize_many([np.zeros(16000, np.float32)] * 10**6, 16000, n_jobs=2)",
        "tchmm.TCHMMClassifier(n_iter=10**6).fit(list(np.random.rand(40, 500, 3)), [0, 1] * 20)",
    ],
    ids=["best path", "scaled sum", "sum", "threads", "fit"],
)
def test_ctrl_c_is_heard_inside_long_work(model_file, work):
    """Left alone, each would run far longer, and the limit on processor time would kill it."""
    script = f"""
tchmm.TCHMMClassifier
resource.setrlimit(resource.RLIMIT_CPU, (12, 12))
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.alarm(1)
try:
    {work}
except KeyboardInterrupt:
    print("stopped")"""
    assert run(script, model_file) == "stopped\n"


@linux_only
def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time(model_file, tmp_path):
    script = """
import soundfile, soxr, struct
with open("long.wav", "wb") as file:
    size = 2**31
    file.write(b"RIFF" + struct.pack("<I", size + 36))
    file.write(b"WAVEfmt " + struct.pack("<IHHIIHH", 16, 1, 1, 16000, 32000, 2, 16))
    file.write(b"data" + struct.pack("<I", size))
    file.truncate(size + 44)
soundfile.write("slow.wav", np.zeros(100_000), 1)
classifier = tchmm.TCHMMClassifier()
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**27, used + 2**27))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
huge = np.broadcast_to(np.int16(0), 10**12)
for call in [
    lambda: recognizer.recognize("long.wav"),
    lambda: recognizer.recognize("slow.wav"),
    lambda: recognizer.recognize(huge, 16000),
    lambda: recognizer.stream(10**9),
    lambda: recognizer.stream(16000).feed(huge),
    lambda: tchmm.viterbi(huge.reshape(-1, 4), chain),
    lambda: tchmm.viterbi(huge[: 9 * 10**8].reshape(-1, 30_000), chain),
    lambda: classifier.fit([huge.reshape(-1, 4)], [0]),
    lambda: classifier.fit([np.broadcast_to(0.0, (10**12, 4))], [0]),
]:
    try:
        call()
    except tchmm.LimitError as error:
        print(error)"""
    refusals = run(script, model_file, tmp_path).splitlines()
    assert len(refusals) == 9
    assert "tchmm spot" in refusals[0]


def test_recognising_imports_no_heavy_library(model_file):
    script = "recognizer.recognize(np.zeros(999), 16000)\n"
    script += "print({'sklearn', 'scipy', 'joblib', 'matplotlib'} & set(sys.modules))"
    assert run(script, model_file) == "set()\n"


def test_reading_a_wav_file_does_not_load_ffmpeg(model_file):
    script = "recognizer.recognize_many([sys.argv[1] + '.wav'], n_jobs=-1)\nprint({'av', 'joblib'} & set(sys.modules))"
    soundfile.write(f"{model_file}.wav", CLIPS[0], RATE)
    assert run(script, model_file) == "set()\n"


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_fits_that_overlap_on_two_threads_give_back_the_blas_threads():
    before, first, second = blas_threads(), one_blas_thread(), one_blas_thread()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__, None, None, None).result()
        assert blas_threads() <= {1}
        other.submit(second.__exit__, None, None, None).result()
        assert blas_threads() == before
        with threadpool_limits(3, user_api="blas"):
            with one_blas_thread():
                assert blas_threads() <= {1}
            assert blas_threads() <= {3}


@linux_only
def test_every_core_means_those_that_the_process_may_use(model_file):
    script = """
import joblib, os
from tchmm.parallel import count_threads
print(count_threads(-1) == joblib.cpu_count())
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
print(count_threads(-1))"""
    assert run(script, model_file) == "True\n1\n"
