"""Install gensim, which is the tests' reference and the benchmarks' baseline.

It needs a C++ compiler. gensim 4.4 has no wheel for Python 3.14, and the C files in its source
package are too old to compile. Cython regenerates them, except the Levenshtein index, whose source
the package lacks.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

VERSION = "4.4.0"
PIP = [sys.executable, "-m", "pip", "--quiet"]

with tempfile.TemporaryDirectory() as build_directory:
    download = ["download", "--no-deps", "--no-binary=gensim", f"gensim=={VERSION}"]
    subprocess.run([*PIP, *download], cwd=build_directory, check=True)
    shutil.unpack_archive(Path(build_directory, f"gensim-{VERSION}.tar.gz"), build_directory)
    source = Path(build_directory, f"gensim-{VERSION}")
    for generated in [*source.rglob("*.c"), *source.rglob("*.cpp")]:
        generated.unlink()
    for file in (source / "setup.py", source / "gensim/similarities/__init__.py"):
        file.write_text(re.sub(r".*(similarities\.fastss|\.levenshtein).*\n", "", file.read_text()))
    compiler_flags = dict.fromkeys(["CFLAGS", "CXXFLAGS"], "-O3 -DNDEBUG")
    subprocess.run([*PIP, "install", source], env=compiler_flags | os.environ, check=True)
