"""The entry point. Each command imports what it needs when it runs, so that `--help` loads no numerical or web code."""

import sys
from typing import NoReturn

import typer

from denshare.cli import keys, plot, project, questions, releases, running, source, target, verification
from denshare.cli.terminal import remark
from denshare.cli.vocabulary import FLAGS
from denshare.errors import DenshareError

app = typer.Typer(
    help="Share a differentially private density, and adapt it to a related population from a few measurements.",
    epilog="New here? `denshare examples` writes some files to try. COMMAND --help explains a command.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they can print local variables, and those can be rows
)
app.add_typer(source.app)
app.add_typer(releases.app)
app.add_typer(target.app)
app.add_typer(questions.app)
app.add_typer(verification.app)
app.add_typer(plot.app)
app.add_typer(project.app)
app.add_typer(running.app)
app.add_typer(keys.app, name="keys")


def main() -> NoReturn:
    """Runs a command. A failure is one line on standard error, and a status other than 0."""
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="denshare", standalone_mode=False))
    except typer.TyperException as error:
        _fail(f"{error.format_message().rstrip('.')}; --help shows how to use it", status=2)
    except DenshareError as error:
        _fail(": ".join(filter(None, [error.worded(FLAGS), error.for_operator])), status=1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), status=1)


def _fail(message: str, status: int) -> NoReturn:
    remark(" ".join(["denshare:", *message.split()]))
    sys.exit(status)
