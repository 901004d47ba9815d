"""Builds one extension for each .pyx file, which names its C sources in its first lines."""

import os
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# Free-threaded Python has no stable ABI.
LIMITED_API = not sysconfig.get_config_var("Py_GIL_DISABLED")
HEADERS = [path.as_posix() for path in Path("csrc").rglob("*.h")]

GNU_FLAGS = [
    "-std=c11",
    "-O3",
    "-g0",
    "-ffp-contract=off",  # a sum's rounding must not depend on the compiler's mood
    "-fno-math-errno",
    "-fno-wrapv",
    "-fvisibility=hidden",
    "-fno-lto",  # some Pythons ask for it, which makes the build take minutes
]
# On Windows, GCC spills AVX registers to a stack that it has not aligned for them (GCC bug 54412).
MINGW_FLAGS = [*GNU_FLAGS, "-Wa,-muse-unaligned-vector-move"]
# Without whole-program optimization, no code moves between files of different instruction sets.
MSVC_FLAGS = ["/std:c11", "/O2", "/GL-"]
# MSVC has no target pragma.
MSVC_TARGETS = {"avx2": ["/arch:AVX2"], "avx512": ["/arch:AVX512"]}


class BuildExtensions(build_ext):
    """Compiles an extension's files side by side, each with its own flags."""

    def build_extensions(self):
        compile_files = self.compiler.compile
        if self.compiler.compiler_type == "msvc" and not self.compiler.initialized:
            self.compiler.initialize()  # before any thread does

        def compile_each(sources, *, extra_postargs, **options):
            def compile_one(source):
                flags = self.flags_for(source) + extra_postargs
                return compile_files([source], extra_postargs=flags, **options)[0]

            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return list(pool.map(compile_one, sources))

        self.compiler.compile = compile_each
        # A wheel is stripped. A build in place keeps its symbols, for profilers.
        if "bdist_wheel" in self.distribution.commands and self.compiler.compiler_type != "msvc":
            for extension in self.extensions:
                extension.extra_link_args = ["-Wl,-x" if sys.platform == "darwin" else "-s"]
        super().build_extensions()

    def flags_for(self, source):
        if self.compiler.compiler_type != "msvc":
            return MINGW_FLAGS if self.compiler.compiler_type == "mingw32" else GNU_FLAGS
        targets = MSVC_TARGETS if self.plat_name == "win-amd64" else {}
        return MSVC_FLAGS + targets.get(Path(source).stem.removesuffix("_fixed"), [])


def extension_for(source):
    return Extension(
        f"wordkiln._native.{source.stem}",
        [source.as_posix()],
        include_dirs=["csrc"],
        depends=HEADERS,
        libraries=[] if sys.platform == "win32" else ["m"],
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if LIMITED_API else [],
        py_limited_api=LIMITED_API,
    )


setup(
    ext_modules=cythonize(
        [extension_for(source) for source in sorted(Path("src/wordkiln/_native").glob("*.pyx"))],
        build_dir="build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "freethreading_compatible": True,
        },
    ),
    cmdclass={"build_ext": BuildExtensions},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if LIMITED_API else {},
)
