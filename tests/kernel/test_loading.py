"""The extension on a system that has no OpenMP library."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not find_spec("modeling_elmo.kernel._compiled"), reason="needs the kernel, on Linux"
)

# The loader fails as the system's would, until the library has been loaded from elsewhere.
WITHOUT_OPENMP = """
import ctypes, os, sys
from importlib.machinery import ExtensionFileLoader
from pathlib import Path

os.environ.pop("ELMO_KERNEL", None)
create, torch_has_it = ExtensionFileLoader.create_module, sys.argv[1] == "True"

def create_module(self, spec):
    has_library = torch_has_it and "torch/lib/libgomp" in Path("/proc/self/maps").read_text()
    if spec.name.endswith("kernel._compiled") and not has_library:
        raise ImportError("libgomp.so.1: cannot open shared object file: No such file or directory")
    return create(self, spec)

ExtensionFileLoader.create_module = create_module
from modeling_elmo.kernel import describe_kernel
print(describe_kernel(), "torch" in sys.modules)
"""


@pytest.mark.parametrize(
    ("torch_has_it", "back_end"), [(True, "compiled kernel ("), (False, "torch (the compiled kernel cannot be loaded")]
)
def test_torchs_library_serves_or_else_torch_does_the_work(torch_has_it, back_end):
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_OPENMP, str(torch_has_it)], text=True)
    assert printed.startswith(back_end)
    assert printed.endswith("False\n")
