from hugiml.run import progress


def test_the_time_left_follows_the_pace_so_far(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(progress, "monotonic", lambda: clock[0])
    meter = progress.Progress()
    assert not meter.is_due()
    clock[0] = 6
    assert meter.is_due()
    assert meter.report(1, 60, 1, 99) == "1 of 60 cases done after 6 s"
    assert not meter.is_due()
    clock[0] = 60
    assert meter.report(9, 60, 25, 75) == "9 of 60 cases done after 60 s, about 3 min left"
