"""`monitor run`."""

import os
import sys
import traceback
from typing import TYPE_CHECKING

import typer

from monitor.cli.common import FAILED, WRONG_CALL, ConfigPath, fail, load_config

if TYPE_CHECKING:
    from monitor.config import Config


def run(config: ConfigPath) -> None:
    """Judge the input topics until stopped. Start more workers with the same configuration to share the load."""
    loaded = load_config(config)
    if not loaded.profiles:
        fail(f"{config} has no [[profile]], so every event would be invalid: add one", WRONG_CALL)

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


def _work(config: "Config") -> None:
    from monitor.broker.errors import BadCredentials, BrokerError, WrongTopic
    from monitor.pipeline.packets import PipelineError
    from monitor.worker import main

    try:
        main.run(config)
    except (BadCredentials, WrongTopic) as error:
        fail(str(error), WRONG_CALL)
    except (BrokerError, PipelineError, main.CannotListen) as error:
        fail(str(error))
