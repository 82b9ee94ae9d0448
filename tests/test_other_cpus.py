"""The loops on CPUs other than this one. Needs qemu and a cross-compiler, as in `.ci/run`."""

import subprocess

import pytest
from support import ROOT, run_python

pytestmark = pytest.mark.heavy
LOOPS = sorted((ROOT / "src/loops").glob("*.c"))
STRICT = ["-O3", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'src/loops'}"]


@pytest.mark.parametrize(
    ("compiler", "emulator", "expected"),
    [
        ("aarch64-linux-gnu-gcc", ["qemu-aarch64"], ["neon", "portable"]),
        ("gcc", ["qemu-x86_64", "-cpu", "Haswell"], ["avx2", "portable"]),
        ("gcc", ["qemu-x86_64", "-cpu", "Nehalem"], ["portable"]),
    ],
)
def test_loops_agree_with_naive_ones(tmp_path, compiler, emulator, expected):
    program = tmp_path / "check"
    sources = [ROOT / "tests/loops_check.c", *LOOPS]
    subprocess.run([compiler, *STRICT, "-static", *sources, "-lm", "-o", program], check=True)
    done = subprocess.run([*emulator, program], capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == (0, expected)


def test_the_package_runs_without_avx2():
    code = """
        import numpy as np, fastmetrics as fm
        from fastmetrics import _core
        labels = np.arange(9000) % 3
        print(_core.instruction_sets(), fm.accuracy_score(labels, labels % 2, normalize=False))
    """
    assert run_python(code, prefix=["qemu-x86_64", "-cpu", "Nehalem"]) == "['portable'] 6000.0"


@pytest.mark.parametrize(
    "target",
    [
        "x86_64-apple-macos11",
        "arm64-apple-macos11",
        "x86_64-pc-windows-msvc",
        "aarch64-pc-windows-msvc",
    ],
)
def test_loops_compile_for_other_systems(tmp_path, target):
    # Their C libraries are not at hand, so these stand in for the little that the loops use.
    (tmp_path / "string.h").write_text(
        "#include <stddef.h>\n"
        "void *memcpy(void *, const void *, size_t);\n"
        "void *memset(void *, int, size_t);\n"
        "int memcmp(const void *, const void *, size_t);\n"
    )
    command = ["clang", f"--target={target}", "-ffreestanding", f"-I{tmp_path}", *STRICT, "-c"]
    subprocess.run([*command, *LOOPS], cwd=tmp_path, check=True)


def test_loops_link_for_windows(tmp_path):
    sources = [ROOT / "tests/loops_check.c", *LOOPS]
    subprocess.run(["x86_64-w64-mingw32-gcc", *STRICT, *sources], cwd=tmp_path, check=True)
