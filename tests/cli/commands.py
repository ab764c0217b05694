from click.testing import CliRunner

from localmem.cli import main


def localmem(*arguments, input=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=input, color=True)
