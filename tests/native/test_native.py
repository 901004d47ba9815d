"""The C programs in this folder, built with AddressSanitizer and UBSan."""

import os
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from wordkiln.runtime.cpu import usable_instruction_sets

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FLAGS = ["-std=c11", "-O1", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def run(*command):
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace")


def output_of(*command):
    result = run(*command)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def compiler(tmp_path_factory):
    command = shlex.split(os.environ.get("CC", "cc"))
    if not shutil.which(command[0]):
        pytest.skip(f"needs a C compiler, and there is no {command[0]}")
    probe = tmp_path_factory.mktemp("probe") / "probe.c"
    probe.write_text("int main(void) { return 0; }\n")
    program = probe.with_suffix(".exe")
    if run(*command, *FLAGS, probe, "-o", program).returncode or run(program).returncode:
        pytest.skip(f"{command[0]} cannot build and run a program with sanitizers here")
    return [*command, *FLAGS, "-Icsrc"]


def build(compiler, main, folder):
    """The first line of `main` names the other sources."""
    sources = main.read_text(encoding="utf-8").splitlines()[0].removeprefix("// sources:").split()

    def compile_file(source):
        """Programs share their objects, since the kernels take long to compile."""
        path = folder.parent / f"{source.replace('/', '-')}.o"
        if not path.exists():
            output_of(*compiler, "-c", source, "-o", path)
        return path

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compile_file, sources))
    output_of(*compiler, main, *objects, "-lm", "-o", folder / "program.exe")
    return folder / "program.exe"


def test_every_instruction_set_agrees_with_the_scalar_kernels(compiler, tmp_path):
    report = output_of(build(compiler, HERE / "check_kernels.c", tmp_path), "3")
    assert set(report.partition("agree on:")[2].split()) == set(usable_instruction_sets())


@pytest.mark.parametrize("main", sorted(HERE.glob("fuzz_*.c")), ids=lambda path: path.stem)
def test_fuzzer_finds_no_fault(compiler, main, tmp_path):
    result = run(build(compiler, main, tmp_path), "300")
    assert result.returncode == 0, result.stdout + result.stderr
