"""Builds the compiled core. The metadata is in pyproject.toml."""

import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# One wheel serves CPython 3.11 and later, except free-threaded builds: they have no limited API.
LIMITED_API = not sysconfig.get_config_var("Py_GIL_DISABLED")


def sources(*patterns: str) -> list[str]:
    return sorted(path.as_posix() for each in patterns for path in Path("src").rglob(each))


class BuildExt(build_ext):
    def build_extension(self, ext: Extension) -> None:
        if self.compiler.compiler_type != "msvc":
            # -O3 vectorises the plain loops. Fused multiply-add would make sums differ by CPU.
            ext.extra_compile_args = ["-O3", "-ffp-contract=off", "-fno-strict-aliasing"]
        super().build_extension(ext)


setup(
    ext_modules=[
        Extension(
            "fastmetrics._core",
            sources=["src/_core.pyx", *sources("loops/*.c")],
            depends=sources("*.h", "*.pxi"),
            include_dirs=["src/loops"],
            define_macros=[("Py_LIMITED_API", "0x030B0000")] if LIMITED_API else [],
            py_limited_api=LIMITED_API,
        )
    ],
    cmdclass={"build_ext": BuildExt},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if LIMITED_API else {},
)
