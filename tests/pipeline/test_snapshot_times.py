from monitor.pipeline.schedule import MAX_AGE, Schedule


def test_a_small_or_busy_shard_is_saved_at_the_usual_time():
    for schedule in Schedule(60, 2, 0, size=20_000), Schedule(60, 2, 0, size=5_000_000, events=10_000):
        assert not schedule.is_due(59) and schedule.is_due(60)


def test_a_large_slow_one_waits_until_its_input_its_replay_or_its_age_is_worth_it():
    assert not Schedule(60, 2, 0, size=5_000_000, events=9000, replay=1.9).is_due(MAX_AGE - 1)
    assert Schedule(60, 2, 0, size=5_000_000, replay=2.1).is_due(1)
    assert Schedule(60, 2, 0, size=5_000_000).is_due(MAX_AGE)
