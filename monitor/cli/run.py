"""`monitor run`."""

import os
import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.common import FAILED, WRONG_CALL, OptionalConfig, fail, load_config

if TYPE_CHECKING:
    from monitor.config import Config


Bootstrap = Annotated[str | None, typer.Option(metavar="HOSTS", help="Kafka's addresses, such as localhost:9092.")]
InputTopics = Annotated[list[str] | None, typer.Option(metavar="NAME", help="An input topic. It can be repeated.")]


def run(config: OptionalConfig = None, bootstrap: Bootstrap = None, topic: InputTopics = None) -> None:
    """Judge the input topics until stopped. Start more workers with the same configuration to share the load.

    With --topic it needs no file, and learns what is normal for each machine.
    """
    loaded = _configuration(config, bootstrap, topic)

    status = FAILED
    try:
        _work(loaded)
        status = 0
    except typer.Exit as exit:
        status = exit.exit_code
    except BaseException:
        traceback.print_exc()
    finally:
        # All that matters is in Kafka by now, and Faust's own shutdown can wait for ever on a broker that is gone.
        sys.stderr.flush()
        os._exit(status)


def _configuration(path: Path | None, bootstrap: str | None, topics: list[str] | None) -> "Config":
    from monitor.config import ConfigError, convert

    if path:
        if bootstrap or topics:
            fail(f"--bootstrap and --topic are for running with no file: set them under [kafka] in {path}", WRONG_CALL)
        return load_config(path)
    if not topics:
        fail("say what to read: give --topic NAME (and --bootstrap HOSTS), or --config FILE", WRONG_CALL)
    if bootstrap:
        os.environ["MONITOR_BOOTSTRAP"] = bootstrap  # an option wins over the variable, which wins over the table
    try:
        return convert({"kafka": {"topics": topics}})
    except ConfigError as error:
        fail(str(error), WRONG_CALL)


def _work(config: "Config") -> None:
    from monitor.broker.errors import BadCredentials, BrokerError, WrongTopic
    from monitor.pipeline.packets import PipelineError
    from monitor.worker import main

    try:
        main.run(config)
    except (BadCredentials, WrongTopic, main.WrongSetting) as error:
        fail(str(error), WRONG_CALL)
    except (BrokerError, PipelineError, main.CannotListen) as error:
        fail(str(error))
