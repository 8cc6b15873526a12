import logging

from monitor.worker.logs import MAX_KINDS, REPEAT_AFTER, _NoFloods


def written(floods, message, *arguments, at=100.0):
    record = logging.LogRecord("monitor", logging.WARNING, "file.py", 1, message, arguments, None)
    record.created = at
    return floods.filter(record)


def test_different_errors_of_one_line_are_all_logged_but_a_repeat_is_not():
    floods = _NoFloods()
    assert written(floods, "waiting for Kafka: %s", "no answer after 3001 ms")
    assert written(floods, "waiting for Kafka: %s", "topic line-a is missing")
    assert not written(floods, "waiting for Kafka: %s", "no answer after 3007 ms")
    assert written(floods, "waiting for Kafka: %s", "no answer after 3007 ms", at=100 + REPEAT_AFTER)


def test_input_cannot_flood_the_log_with_different_words():
    floods = _NoFloods()
    assert sum(written(floods, "no track of %s", f"SN{n}") for n in range(1000)) == MAX_KINDS
