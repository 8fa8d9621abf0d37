from hugiml.run.early_cases import early_cases


def test_each_model_gets_an_early_case_before_the_cheapest_gets_many():
    sizes = {f"table {size}": size for size in range(1, 21)}
    speeds = {"cheap": 1, "dear": 30}
    efforts = {(t, m): size * speed for t, size in sizes.items() for m, speed in speeds.items()}
    early = early_cases(efforts)
    assert {("table 1", "cheap"), ("table 1", "dear"), ("table 2", "cheap")} <= early
    assert sum(map(efforts.get, early)) <= 0.05 * sum(efforts.values())


def test_no_long_case_goes_before_a_longer_one():
    efforts = {("t", "constant"): 1, ("t", "flaml@30m"): 1800, ("t", "flaml@1h"): 3600}
    assert early_cases(efforts) == {("t", "constant")}
