"""The compiled kernel. All else about the package is in setup.cfg."""

from pathlib import Path

from setuptools import Extension, setup

SOURCES = Path("modeling_elmo/kernel/c")

kernel = Extension(
    "modeling_elmo.kernel._compiled",
    sources=sorted(file.as_posix() for file in SOURCES.glob("*.c")),
    depends=sorted(file.as_posix() for file in SOURCES.glob("*.h")),
    extra_compile_args=[
        "-O3",
        "-fopenmp",
        "-ffp-contract=fast",  # a multiplication and an addition may be one instruction
        "-fno-trapping-math",  # a loop with a comparison in it may be vectorised
        "-fvisibility=hidden",
    ],
    extra_link_args=["-fopenmp"],
    define_macros=[("Py_LIMITED_API", "0x030B0000")],  # one build serves Python 3.11 and all later ones
    py_limited_api=True,
    optional=True,  # if it can't be built, torch does its work
)

setup(ext_modules=[kernel], options={"bdist_wheel": {"py_limited_api": "cp311"}})
