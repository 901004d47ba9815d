"""Builds one extension for each .pyx file, which names its C sources in its first lines."""

import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# Free-threaded Python has no stable ABI.
LIMITED_API = not sysconfig.get_config_var("Py_GIL_DISABLED")
HEADERS = [path.as_posix() for path in Path("csrc").rglob("*.h")]


class BuildExtensions(build_ext):
    def build_extension(self, extension):
        if self.compiler.compiler_type == "msvc":
            extension.extra_compile_args = ["/std:c11", "/O2"]
        else:
            # No contraction: a sum's rounding must not depend on the compiler's mood.
            extension.extra_compile_args = [
                "-std=c11",
                "-O3",
                "-g0",
                "-ffp-contract=off",
                "-fno-math-errno",
                "-fno-wrapv",
                "-fvisibility=hidden",
            ]
        super().build_extension(extension)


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
