import os
import sys

# `python -m` puts the current folder first on the path, where any file could pass for a library.
sys.path[:] = [folder for folder in sys.path if folder != os.getcwd()]

from localmem.cli import main  # noqa: E402

main(prog_name="localmem")
