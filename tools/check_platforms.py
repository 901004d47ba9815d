"""Checks every platform that can be checked from Debian on x86-64, without Docker.

It works on a copy of the working tree, and installs the tools that a stage needs from Debian, PyPI
and conda-forge. See docs/limits.md.
"""

import argparse
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "wordkiln-platforms"
TOOLS = CACHE / "tools" / "bin"  # kept between runs
WORK = CACHE / "work"  # emptied by each run
SOURCE = WORK / "wordkiln"
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
    "PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}",
    "DEBIAN_FRONTEND": "noninteractive",
    "WINEPREFIX": str(CACHE / "wine"),
    "WINEDEBUG": "-all",
    "WORDKILN_SIMD": "",
    "ZIG_GLOBAL_CACHE_DIR": str(CACHE / "zig"),
}

MOST_WHEEL_BYTES = 3_000_000
MOST_IMPORT_MS = 50
# All the extras for users, but for those that bring a large library: torch, spacy and umap.
EXTRAS_AT_LOWEST = ("test", "plot", "index", "chinese", "japanese", "pretrained", "ray", "remote")
# The arithmetic is that of setup.py.
C_FLAGS = ["-std=c11", "-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-Icsrc"]
STRICT = ["-pedantic-errors", "-Wvla", "-Werror"]
# qemu's processors, and the best kernels for each. Sandy Bridge has AVX but no AVX2.
OLD_PROCESSORS = {"qemu64": "sse2", "Nehalem": "sse2", "SandyBridge": "sse2", "Haswell": "avx2"}

# Hides GCC and clang from our code, once the system's headers have seen them.
MSVC_HEADERS = "assert float limits math stdbool stddef stdint stdio stdlib string intrin"
MSVC_PRELUDE = """
#undef __GNUC__
#undef __clang__
#undef __SIZEOF_INT128__
#undef __forceinline
#undef __x86_64__
#undef __SSE2__
#define _MSC_VER 1940
#define __INTRIN_H /* or clang would add its own to that of mingw */
void __cpuidex(int[4], int, int);
#pragma GCC poison __attribute__ __asm__ __typeof__ __restrict__
#pragma GCC poison __int128 __uint128_t _Atomic ssize_t
"""


class CheckError(Exception):
    pass


def require(condition, message):
    if not condition:
        raise CheckError(message)


def run(*command, cwd=WORK):
    command = [str(part) for part in command]
    result = subprocess.run(
        command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True, errors="replace"
    )
    output = (result.stdout + result.stderr)[-20_000:]
    require(result.returncode == 0, f"{shlex.join(command)}: exit {result.returncode}\n{output}")
    return result.stdout.strip()


def say(fact):
    print(f"    {fact}", flush=True)


def copy_working_tree():
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (SOURCE / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, SOURCE / name)
    author = ["-c", "user.name=check", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Copy the working tree"]):
        run("git", *command, cwd=SOURCE)
    (WORK / "shared").symlink_to(ROOT.parent / "shared")  # where tests look for real data


def from_debian(*packages):
    listing = run("dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n")
    if not {f"{package} installed" for package in packages} <= set(listing.splitlines()):
        as_root = ["sudo"] if os.geteuid() else []
        run(*as_root, "apt-get", "update")
        run(*as_root, "apt-get", "install", "-y", "--no-install-recommends", *packages)


@cache
def from_pypi(*packages):
    if not TOOLS.exists():
        run(sys.executable, "-m", "venv", TOOLS.parent)
    run(TOOLS / "python", "-m", "pip", "install", *packages)


def from_conda_forge(*packages):
    """The folder of programs of an environment with these packages."""
    prefix = CACHE / "conda" / packages[0].replace("=", "")
    if not (prefix / "bin").exists():
        require(shutil.which("micromamba"), f"Install micromamba, to get {packages[0]}.")
        run("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", *packages)
    return prefix / "bin"


@cache
def interpreter(version):
    """That Python from the PATH, from pyenv or from conda-forge."""
    name = f"python{version}"
    candidates = [shutil.which(name)]
    if shutil.which("pyenv"):
        candidates += sorted(Path(run("pyenv", "root")).glob(f"versions/*/bin/{name}"))
    for path in filter(None, candidates):
        if subprocess.run([path, "-V"], capture_output=True).returncode == 0:  # a shim may not run
            return run(path, "-c", "import sys; print(sys.executable)")
    package = "python-freethreading" if version.endswith("t") else "python"
    return from_conda_forge(f"{package}={version.removesuffix('t')}") / name


def install(name, version, *requirements):
    """The folder of programs of a new virtual environment."""
    from_pypi("uv")
    run("uv", "venv", "--python", interpreter(version), WORK / name)
    run("uv", "pip", "install", "--compile-bytecode", "--python", WORK / name, *requirements)
    return WORK / name / "bin"


@cache
def sdist():
    from_pypi("uv")
    run("uv", "build", "--sdist", "--python", interpreter("3.11"), "-o", WORK / "sdist", SOURCE)
    return next((WORK / "sdist").glob("*.tar.gz"))


@cache
def wheel(version):
    """Built from the sdist, and repaired."""
    from_pypi("uv", "auditwheel", "patchelf")
    built, repaired = WORK / f"built-{version}", WORK / f"wheelhouse-{version}"
    run("uv", "build", "--wheel", "--python", interpreter(version), "-o", built, sdist())
    run("auditwheel", "repair", "-w", repaired, *built.glob("*.whl"))
    return next(repaired.glob("*.whl"))


@cache
def oldest_install():
    """NumPy 1.26 is also the one that runs on the oldest processors."""
    return install("oldest", "3.11", f"{wheel('3.11')}[test]", "numpy==1.26.*")


def run_tests(programs):
    """In an unpacked sdist without its src/, so that only the installed package can be imported."""
    folder = WORK / f"{programs.parent.name}-tests"
    folder.mkdir()
    run("tar", "xf", sdist(), "--strip-components=1", cwd=folder)
    shutil.rmtree(folder / "src")
    facts = "import sys, numpy; print('Python', sys.version.split()[0], 'NumPy', numpy.__version__)"
    say(run(programs / "python", "-c", facts))
    pytest = ["-m", "pytest", "-q", "-rfE", "--tb=short", "--ignore=tests/native"]
    say(run(programs / "python", *pytest, cwd=folder).splitlines()[-1])


def run_demo(programs):
    output = run(programs / "wordkiln", "demo")
    require(re.search(r"^ *month .*\b(year|day)", output, re.M), f"No sense in this:\n{output}")
    say(output.splitlines()[0])


def check_workflow():
    from_pypi("cibuildwheel")
    linters = from_conda_forge("actionlint", "shellcheck")
    run(linters / "actionlint", "-shellcheck", linters / "shellcheck", cwd=SOURCE)
    for platform, archs in [
        ("linux", "x86_64,aarch64"),
        ("macos", "arm64,x86_64"),
        ("windows", "AMD64"),
    ]:
        options = ["--config-file=cibuildwheel.toml", f"--platform={platform}", f"--archs={archs}"]
        builds = run("cibuildwheel", *options, "--print-build-identifiers", cwd=SOURCE).split()
        say(" ".join(name for name in builds if name.startswith(("cp311-", "cp314t-", "cp315t-"))))


def check_wheel():
    from_pypi("abi3audit")
    path = wheel("3.11")
    require("-cp311-abi3-" in path.name, f"{path.name} is not an abi3 wheel.")
    run("abi3audit", "--strict", path)
    say(f"{path.name}: {path.stat().st_size:,} bytes")
    require(path.stat().st_size < MOST_WHEEL_BYTES, "The wheel is too large.")

    timing = "import time, numpy; t = time.perf_counter(); import wordkiln; "
    timing += "print(time.perf_counter() - t)"
    command = [oldest_install() / "python", "-c", timing]
    milliseconds = 1000 * min(float(run(*command)) for _ in range(5))
    say(f"import wordkiln: {milliseconds:.1f} ms after NumPy's import")
    require(milliseconds < MOST_IMPORT_MS, "The import is too slow.")


def check_python(version):
    run_tests(install(f"python{version}", version, f"{wheel('3.11')}[test]"))


def check_lowest_versions():
    """Each dependency, and each extra's, at the lowest version that pyproject.toml allows."""
    extras = [f"--extra={name}" for name in EXTRAS_AT_LOWEST]
    project = ["--resolution=lowest-direct", "-r", SOURCE / "pyproject.toml", *extras]
    programs = install("lowest", "3.11", *project)
    run("uv", "pip", "install", "--no-deps", "--python", programs.parent, wheel("3.11"))
    run_tests(programs)


def check_free_threaded():
    programs = install("free-threaded", "3.14t", f"{wheel('3.14t')}[test]", "--only-binary=:all:")
    modules = [f"wordkiln._native.{path.stem}" for path in SOURCE.glob("src/**/*.pyx")]
    code = f"import sys, {', '.join(modules)}; print(sys._is_gil_enabled())"
    require(run(programs / "python", "-c", code) == "False", "An extension turns the GIL on.")
    run_tests(programs)


def check_source_install(name, address):
    """By pip, as a user would."""
    run(interpreter("3.12"), "-m", "venv", WORK / name)
    run(WORK / name / "bin" / "pip", "install", "--no-cache-dir", address)
    run_demo(WORK / name / "bin")


def compile_sources(name, compiler):
    """Every C file, by its path in the project, to its object file."""
    (WORK / name).mkdir()
    sources = sorted(path.relative_to(SOURCE).as_posix() for path in SOURCE.glob("csrc/**/*.c"))
    objects = {source: WORK / name / f"{number}.o" for number, source in enumerate(sources)}

    def compile_file(source):
        run(*compiler, *C_FLAGS, *STRICT, "-c", source, "-o", objects[source], cwd=SOURCE)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_file, sources))
    say(f"{name}: {len(sources)} files compile")
    return objects


def build_programs(name, compiler):
    """The programs of tests/native, whose first lines name their other sources."""
    objects, programs = compile_sources(name, compiler), {}
    for main in sorted(SOURCE.glob("tests/native/*.c")):
        sources = main.read_text(encoding="utf-8").splitlines()[0].split()[2:]
        programs[main.stem] = WORK / name / f"{main.stem}.exe"
        parts = [main, *(objects[source] for source in sources)]
        run(*compiler, *C_FLAGS, *parts, "-lm", "-o", programs[main.stem], cwd=SOURCE)
    return programs


def run_programs(programs, runner, best, rounds=28):
    """`best` are the instruction sets, one of which must be the last that check_kernels ran."""
    report = run(*runner, programs["check_kernels"], rounds)
    require(report.split()[-1] in best, f"Expected {' or '.join(best)}: {report}")
    fuzzers = [name for name in programs if name.startswith("fuzz_")]
    for name in fuzzers:
        run(*runner, programs[name], 300)
    say(f"{' '.join(runner) or 'natively'}: {report}; {len(fuzzers)} fuzzers pass")


def zig_cc(target):
    """clang, with the headers and libraries of many systems."""
    from_pypi("ziglang")
    return [TOOLS / "python", "-m", "ziglang", "cc", "-target", target]


def check_arm():
    from_debian("gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross", "qemu-user")
    programs = build_programs("aarch64-gcc", ["aarch64-linux-gnu-gcc", "-static"])
    run_programs(programs, ["qemu-aarch64", "-cpu", "cortex-a53"], ["neon"])


def check_old_x86():
    from_debian("qemu-user")
    programs = build_programs("x86_64-gcc", ["gcc"])
    for processor, best in OLD_PROCESSORS.items():
        run_programs(programs, ["qemu-x86_64", "-cpu", processor], [best], rounds=2)
    code = (
        "import wordkiln as wk\n"
        "texts = [[f'{kind}{i * j % 7}' for i in range(9)] for j in range(300) for kind in 'ab']\n"
        "model = wk.Word2Vec(texts, vector_size=20, sample=0).train()\n"
        "print(wk.instruction_set(), model.wv.most_similar('a1')[0][0][0])"
    )
    answer = run("qemu-x86_64", "-cpu", "Nehalem", oldest_install() / "python", "-c", code)
    require(answer == "sse2 a", f"The wheel, without AVX, gave {answer!r}.")
    say("the wheel trains with sse2 on Nehalem")


def check_musl():
    from_debian("qemu-user")
    programs = build_programs("x86_64-musl", zig_cc("x86_64-linux-musl"))
    run_programs(programs, [], ["sse2", "avx2", "avx512"])
    programs = build_programs("aarch64-musl", zig_cc("aarch64-linux-musl"))
    run_programs(programs, ["qemu-aarch64", "-cpu", "cortex-a53"], ["neon"], rounds=7)


def check_windows():
    from_debian("gcc-mingw-w64-x86-64-win32", "wine", "wine64")
    compiler = ["x86_64-w64-mingw32-gcc", "-Wa,-muse-unaligned-vector-move"]  # as in setup.py
    run_programs(build_programs("mingw", compiler), ["wine"], ["sse2", "avx2", "avx512"])


def check_msvc():
    """Compiles the branches that MSVC takes, with the extensions that it lacks made errors."""
    code = "".join(path.read_text(encoding="utf-8") for path in SOURCE.glob("csrc/**/*.[ch]"))
    builtins = sorted(set(re.findall(r"\b__(?:builtin|atomic|sync)_\w+", code)))
    prelude = WORK / "msvc.h"
    includes = "".join(f"#include <{name}.h>\n" for name in MSVC_HEADERS.split())
    prelude.write_text(f"{includes}{MSVC_PRELUDE}#pragma GCC poison {' '.join(builtins)}\n")
    # Like MSVC, this allows every intrinsic everywhere.
    options = ["-fms-extensions", "-march=icelake_server", "-Wno-language-extension-token"]
    compile_sources("msvc-branches", [*zig_cc("x86_64-windows-gnu"), *options, "-include", prelude])


def check_macos():
    for arch in ("aarch64", "x86_64"):
        build_programs(f"{arch}-macos", zig_cc(f"{arch}-macos"))


STAGES = {
    "workflow": check_workflow,
    "wheel": check_wheel,
    "python3.11": lambda: run_tests(oldest_install()),
    "python3.12": partial(check_python, "3.12"),
    "python3.13": partial(check_python, "3.13"),
    "python3.15": partial(check_python, "3.15"),
    "lowest": check_lowest_versions,
    "free-threaded": check_free_threaded,
    "sdist": lambda: check_source_install("from-sdist", sdist()),
    "git": lambda: check_source_install("from-git", f"git+{SOURCE.as_uri()}"),
    "arm": check_arm,
    "old-x86": check_old_x86,
    "musl": check_musl,
    "windows": check_windows,
    "msvc": check_msvc,
    "macos": check_macos,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", help=f"any of {', '.join(STAGES)} (default: all)")
    names = list(dict.fromkeys(parser.parse_args().stages or STAGES))
    if unknown := [name for name in names if name not in STAGES]:
        parser.error(f"no stage {unknown[0]!r}; there are {', '.join(STAGES)}")
    # A shell's background jobs ignore Ctrl-C and pass that on, but some tests send it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    copy_working_tree()
    failed = []
    for name in names:
        print(name, flush=True)
        started = time.perf_counter()
        try:
            STAGES[name]()
        except (CheckError, OSError) as error:
            print(error)
            failed.append(name)
        say(f"{'FAILED' if name in failed else 'passed'} in {time.perf_counter() - started:.0f} s")
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
