import os
import sys

# `python -m` puts the current folder first on the path, where any file could pass for a library.
# It may also stand later, as the place where localmem is installed.
if not sys.flags.safe_path and os.path.isdir(sys.path[0]) and os.path.samefile(sys.path[0], os.curdir):
    del sys.path[0]

from localmem.cli import main

main(prog_name="localmem")
