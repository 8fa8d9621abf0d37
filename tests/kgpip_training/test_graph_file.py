import pytest

from hugiml.errors import InputError
from hugiml.kgpip.graphs import skeletons
from hugiml.kgpip.steps import Skeleton
from hugiml.kgpip_training.graph_file import read_graphs
from hugiml.kgpip_training.names import in_steps

TEXT = """#1
6
sklearn.svm
sklearn.StandardScaler
sklearn.SVC
sklearn.SVC.predict
sales
pandas.read_csv
6
5 0 flowsTo
0 1 flowsTo
0 2 flowsTo
1 3 flowsTo
2 3 flowsTo
4 5 flowsTo

"""


def test_the_calls_of_one_class_make_one_step(tmp_path):
    (tmp_path / "g.txt").write_text(TEXT * 2)
    [(dataset, graph), _] = read_graphs(tmp_path / "g.txt")
    assert dataset == "sales"
    assert skeletons(in_steps(graph)) == [Skeleton(("standardise",), "svm")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT[:40], "ends within its nodes"),
        (TEXT.replace("2 3", "2 9"), "not an edge"),
        (TEXT.replace("4 5", "5 4"), "no dataset"),
        ("a,b", "#id"),
    ],
)
def test_a_damaged_graph_is_refused_with_its_line(tmp_path, text, cause):
    (tmp_path / "g.txt").write_text(TEXT + text)
    with pytest.raises(InputError, match=f"line 17: .*{cause}"):
        read_graphs(tmp_path / "g.txt")


def test_the_authors_corpus_has_its_known_size(shared):
    corpus = read_graphs(shared / "data" / "graph4code_large.txt.gz")
    assert (len(corpus), len({dataset for dataset, _ in corpus})) == (2085, 104)
