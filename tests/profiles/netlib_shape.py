"""Makes a tarball shaped like netlib's HPL 2.3 out of HPC Challenge's copy, since no package holds the real one.

It undoes what HPC Challenge changed: the driver is `main` again and reads HPL.dat, and HPL_pdtest loses its
last argument. The MPI calls get the newer names that 2.3 uses.
"""

import hashlib
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from support import BUILD, ROOT

# hpl.h stays as it is, so that ccache serves the files that do not change; these two hide its prototype.
INCLUDE = (
    '#define HPL_pdtest HPL_pdtest_of_hpcc\n#include "hpl.h"\n#undef HPL_pdtest\n'
    "void HPL_pdtest(HPL_T_test*, HPL_T_grid*, HPL_T_palg*, const int, const int);"
)
EDITS = {
    "testing/ptest/HPL_pddriver.c": [
        (r'#include "hpl.h"', INCLUDE),
        (r"#ifdef HPL_STDC_HEADERS\nint HPL_main.*?#endif", "int main(int ARGC, char** ARGV)"),
        (r"/\* (MPI_Init\(.*?;|MPI_Finalize\(\);|exit\( 0 \);) \*/", r"\1"),
        (r", &rdataCur \);.*?= rdataCur;", ");"),
        (r"if \(test.kfail \|\| test.kskip\) \*failure = 1;", ""),
    ],
    "testing/ptest/HPL_pdtest.c": [
        (r'#include "hpl.h"', INCLUDE),
        (r"#include <hpccmema.h>", ""),
        (r"HPCC_(malloc|free)", r"\1"),
        (r",\s*HPL_RuntimeData \*\s*rdata\n", "\n"),
        (r"rdata->\w+ =(\n| [^;]*;)", ""),
    ],
    "testing/ptest/HPL_pdinfo.c": [
        (r"hpccinf.txt", "HPL.dat"),
        (r'fid = 8;.*?"hpccoutf.txt" \);', ""),
        (r"HPCC_Defaults\( TEST,.*?\);", "MPI_Finalize(); exit(1);"),
    ],
    "src/comm/HPL_packL.c": [
        (r"MPI_Address", "MPI_Get_address"),
        (r"MPI_Type_struct", "MPI_Type_create_struct"),
    ],
}


def tarball():
    path = BUILD / "xhpl" / f"netlib-{hashlib.sha256(repr(EDITS).encode()).hexdigest()[:12]}.tar.gz"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    hpcc = subprocess.check_output([ROOT / "scripts/fetch-debian-source", "hpcc"], text=True).strip()
    with tempfile.TemporaryDirectory(dir=path.parent) as work:
        subprocess.run(["tar", "-xf", hpcc, "--strip-components=1"], cwd=work, check=True)
        top = Path(shutil.move(Path(work) / "hpl", Path(work) / "hpl-2.3"))
        (top / "include/hpccmema.h").unlink()
        for name, edits in EDITS.items():
            text = (top / name).read_text(encoding="latin-1")
            for pattern, replacement in edits:
                text, count = re.subn(pattern, replacement, text, flags=re.DOTALL)
                assert count > 0, f"{name} of {hpcc} has no {pattern}"
            (top / name).write_text(text, encoding="latin-1")
        subprocess.run(["tar", "-czf", "hpl.tar.gz", top.name], cwd=work, check=True)
        (Path(work) / "hpl.tar.gz").rename(path)
    return path
