"""`monitor run`."""

import os
import sys
import traceback

import typer

from monitor.cli.common import FAILED, WRONG_CALL, ConfigPath, fail, load_config


def run(config: ConfigPath) -> None:
    """Judge the input topics until stopped. Start more workers with the same configuration to share the load."""
    loaded = load_config(config)
    if not loaded.profiles:
        fail(f"{config} has no [[profile]], so every event would be invalid: add one", WRONG_CALL)

    from monitor.broker.errors import BadCredentials, BrokerError
    from monitor.pipeline.packets import PipelineError
    from monitor.worker import main
    from monitor.worker.topics import WrongTopic

    status = FAILED
    try:
        try:
            main.run(loaded)
            status = 0
        except (BadCredentials, WrongTopic) as error:
            fail(str(error), WRONG_CALL)
        except (BrokerError, PipelineError, main.CannotListen) as error:
            fail(str(error))
    except typer.Exit as exit:
        status = exit.exit_code
    except Exception:
        traceback.print_exc()
    finally:
        # All that matters is in Kafka by now, and Faust's own shutdown can wait for ever on a broker that is gone.
        sys.stderr.flush()
        os._exit(status)
