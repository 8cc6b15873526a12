"""The `monitor` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import typer

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def monitor() -> None:
    """Sequential tests for production lines: inspection events in; evidence, decisions and metrics out."""


def main() -> None:
    app(prog_name="monitor")
