"""Build each vector kernel once per instruction set, from one source."""

import os
import sysconfig
from copy import copy
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCE = Path("src/tchmm")
VECTOR_KERNELS = ["_viterbi", "_network", "_spectra"]
SCALAR_KERNELS = ["_forward_backward", "_cpu"]
X86_FLAGS = {
    "_avx2": ["-mavx2", "-mfma"],
    "_avx512": ["-mavx2", "-mfma", "-mavx512f", "-mavx512dq", "-mavx512vl"],
}
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
}
PLATFORM = sysconfig.get_platform()  # follows _PYTHON_HOST_PLATFORM when cross-compiling
GCC_FLAGS = [os.environ.get("TCHMM_OPTIMISE", "-O3"), "-g0", "-ffp-contract=fast", "-fno-math-errno", "-Wno-psabi"]
FLAGS = ["/O2"] if PLATFORM.startswith("win") else GCC_FLAGS  # MSVC has no vector extensions: it gets plain floats


class BuildApart(build_ext):
    """Gives each build of a source its own object folder, so that all can compile at once."""

    def finalize_options(self):
        super().finalize_options()
        self.parallel = self.parallel or min(os.cpu_count() or 1, 4)

    def build_extension(self, ext):
        apart = copy(self)
        apart.build_temp = str(Path(self.build_temp, ext.name))
        build_ext.build_extension(apart, ext)


def extension(name, sources, flags=()):
    return Extension(
        name,
        sources,
        include_dirs=[str(SOURCE), numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
        extra_compile_args=[*FLAGS, *flags],
        depends=[(SOURCE / "_vector.h").as_posix()],
    )


baseline = cythonize(
    [extension(f"tchmm.{name}", [(SOURCE / f"{name}.pyx").as_posix()]) for name in VECTOR_KERNELS + SCALAR_KERNELS],
    build_dir="build/cython",
    include_path=["src"],
    compiler_directives=DIRECTIVES,
)
wide = [
    extension(built.name.replace(".", f".{package}."), built.sources, flags)
    for built in baseline[: len(VECTOR_KERNELS)]
    for package, flags in X86_FLAGS.items()
    if PLATFORM.endswith("x86_64") and "arm64" not in os.environ.get("ARCHFLAGS", "")
]
setup(ext_modules=baseline + wide, cmdclass={"build_ext": BuildApart})
