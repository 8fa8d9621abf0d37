import pytest

from hugiml.plugin.arguments import rewrite_n_dask

ONE_TABLE = "--bench-datasets IrisSetosa"
REPORT_IMPORTS = """
    import sys

    def pytest_unconfigure():
        heavy = {"numpy", "pandas", "sklearn", "distributed", "statsmodels", "numba"}
        print("imported:", sorted(heavy & set(sys.modules)))
"""


@pytest.mark.parametrize("spelling", ["-n dask", "-ndask", "-n=dask", "--numprocesses dask"])
def test_every_spelling_of_n_dask_is_rewritten(spelling):
    args = ["-k", "dask", *spelling.split(), "-n", "2"]
    rewrite_n_dask(args)
    assert args == ["-k", "dask", "--dask", "-n", "2"]


@pytest.mark.parametrize("plugins", ["-p no:xdist", "-p xdist", "-p hugiml"])
def test_the_full_panel_is_collected_without_data_or_a_cluster(project, plugins):
    """`-p` decides whether xdist is absent, loaded before this plugin, or loaded after it."""
    project.write("conftest.py", REPORT_IMPORTS)
    done = project.pytest(f"benchmarks {plugins} -n dask --bench-panel full --collect-only -q")
    assert done.returncode == 0
    assert "test_nested_cv[SpectorGrade-lightgbm]" in done.text
    assert (done.text.count("::test_nested_cv["), done.text.count("::test_automl[")) == (500, 0)
    assert "imported: ['numpy', 'pandas']" in done.text
    assert not (project.folder / ".bench").exists()


def test_an_unrelated_run_is_left_alone(project):
    project.write("conftest.py", REPORT_IMPORTS)
    project.write(
        "test_other.py",
        """
        import pytest

        @pytest.fixture
        def dataset():
            return "theirs"

        @pytest.mark.parametrize("model", [1, 2])
        def test_own_fixtures(dataset, model):
            assert dataset == "theirs"
        """,
    )
    with_plugin, without = (project.pytest(f"test_other.py -q {p}") for p in ("", "-p no:hugiml"))
    assert "2 passed" in with_plugin.text
    assert "imported: []" in with_plugin.text
    assert with_plugin.text.partition(" in ")[0] == without.text.partition(" in ")[0]


def test_a_test_that_has_not_asked_for_our_fixtures_does_not_get_them(project):
    names = ("model", "dataset", "system", "preprocessing")
    project.write("test_other.py", "".join(f"def test_{name}({name}): pass\n" for name in names))
    project.write("benchmarks/test_asked.py", "def test_dataset(dataset): pass")
    project.write(
        "test_with_some_of_its_own.py",
        """
        import pytest

        @pytest.fixture
        def automl(): pass

        @pytest.fixture
        def dataset(): pass

        def test_model(automl, dataset, model): pass
        """,
    )
    others = "test_other.py test_with_some_of_its_own.py"
    done = project.pytest(f"{others} benchmarks/test_asked.py -q --tb=short -rN {ONE_TABLE}")
    assert "1 passed, 5 errors" in done.text
    assert [done.text.count(f"fixture '{name}' not found") for name in names] == [2, 1, 1, 1]


def test_a_plugin_that_was_loaded_first_keeps_its_fixtures(project):
    project.write(
        "theirs.py",
        """
        import pytest

        @pytest.fixture(name="model", scope="session", params=[1, 2])
        def their_model(request):
            return request.param
        """,
    )
    project.write("test_other.py", "def test_model(model): assert model in (1, 2)")
    assert "2 passed" in project.pytest("test_other.py -p theirs").text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--bench-models lightgmb", "Did you mean 'lightgbm'"),
        ("--bench-datasets spectorgrade", "Did you mean 'SpectorGrade'"),
        ("--bench-trails=3", "Did you mean --bench-trials?"),
        ("--bench-resume", "no run to resume"),
        ("--bench-baseline nowhere", "nowhere holds no run"),
    ],
)
def test_a_usage_error_comes_before_any_cluster(project, arguments, message):
    project.write("conftest.py", REPORT_IMPORTS)
    done = project.pytest(f"benchmarks -n dask {arguments}")
    assert done.returncode == 4
    assert done.text.count(message) == 1
    assert "'distributed'" not in done.text
    assert not (project.folder / ".bench").exists()


def test_xdist_runs_other_tests_but_not_the_cases(project):
    project.write("test_other.py", "def test_arithmetic(worker_id): assert worker_id != 'master'")
    done = project.pytest("test_other.py benchmarks -n 2 -k 'arithmetic or SpectorGrade'")
    assert "1 passed, 5 errors" in done.text
    assert done.text.count("use -n dask instead") == 1
    assert project.pytest("-n 2 --bench-baseline anywhere").returncode == 4


def test_a_conftests_own_option_is_no_mistake_but_a_number_of_processes_is(project):
    project.write("conftest.py", "def pytest_addoption(parser): parser.addoption('--bench-mine')")
    project.write("test_other.py", "def test_nothing(): pass")
    assert "1 passed" in project.pytest("test_other.py --bench-mine=1").text
    done = project.pytest("-p no:xdist -n auto --bench-runs 1")
    assert (done.returncode, "write -n dask" in done.text) == (4, True)
