"""Build each kernel once per instruction set, from one source."""

import os
import re
import sysconfig
from copy import copy
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = Path("src/tchmm/_kernels")
SOURCES = [Path("src/tchmm/_viterbi.pyx"), *sorted(KERNELS.glob("*.pyx"))]
SHARED = "tchmm._kernels.shared"  # Cython's memoryviews, compiled once and not in each kernel
N_JOBS = min(os.cpu_count() or 1, 4)
X86_FLAGS = {
    "avx2": ["-mavx2", "-mfma"],
    "avx512": ["-mavx2", "-mfma", "-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512vnni"],
}
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
    "auto_pickle": False,
    "binding": False,
}
PLATFORM = sysconfig.get_platform()  # follows _PYTHON_HOST_PLATFORM when cross-compiling
GCC_FLAGS = [os.environ.get("TCHMM_OPTIMISE", "-O3"), "-g0", "-ffp-contract=fast", "-fno-math-errno", "-Wno-psabi"]
FLAGS = ["/O2"] if PLATFORM.startswith("win") else GCC_FLAGS  # MSVC has no vector extensions: it gets plain floats


def instruction_sets(platform, archflags):
    """The compiler's flags for each build. On macOS ARCHFLAGS overrides the platform, and may name two processors."""
    processors = re.findall(r"-arch\s+(\S+)", archflags) if platform.startswith("macosx") else []
    processors = processors or {"universal2": ["x86_64", "arm64"]}.get(last := platform.split("-")[-1], [last])
    if "x86_64" not in processors:
        return {"baseline": []}
    only_x86 = ["-Xarch_x86_64"] if len(processors) > 1 else []
    wide = {name: [word for flag in flags for word in (*only_x86, flag)] for name, flags in X86_FLAGS.items()}
    return {"baseline": [], **wide}


class BuildApart(build_ext):
    """Gives each build of a source its own object folder, so that all can compile at once."""

    def finalize_options(self):
        super().finalize_options()
        self.parallel = self.parallel or N_JOBS

    def build_extension(self, ext):
        apart = copy(self)
        apart.build_temp = str(Path(self.build_temp, ext.name))
        build_ext.build_extension(apart, ext)

    def copy_extensions_to_source(self):
        for ext in self.extensions:
            Path("src", *ext.name.split(".")[:-1]).mkdir(exist_ok=True)
        super().copy_extensions_to_source()


def extension(name, sources, flags=()):
    return Extension(
        name,
        sources,
        include_dirs=[str(KERNELS), numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
        extra_compile_args=[*FLAGS, *flags],
        depends=[header.as_posix() for header in KERNELS.glob("*.h")],
    )


def extensions():
    kernels = [extension(".".join(source.with_suffix("").parts[1:]), [source.as_posix()]) for source in SOURCES]
    translated = cythonize(
        [*kernels, extension(SHARED, ["shared.c"])],
        shared_utility_qualified_name=SHARED,
        nthreads=N_JOBS,
        build_dir="build/cython",
        include_path=["src"],
        compiler_directives=DIRECTIVES,
    )
    builds = instruction_sets(PLATFORM, os.environ.get("ARCHFLAGS", ""))
    wanted = os.environ.get("TCHMM_BUILDS", " ".join(builds)).split()
    for module in translated:
        name = module.name.rpartition(".")[2]
        if name in ("cpu", "shared"):  # these serve every build
            yield module
        else:
            yield from (extension(f"tchmm._kernels.{isa}.{name}", module.sources, builds[isa]) for isa in wanted)


if __name__ == "__main__":
    setup(ext_modules=list(extensions()), cmdclass={"build_ext": BuildApart})
