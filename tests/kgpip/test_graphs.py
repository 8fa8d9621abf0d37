from hugiml.kgpip.graphs import chain, pipelines, rooted, skeletons
from hugiml.kgpip.steps import Skeleton


def test_a_chain_gives_its_skeleton_back():
    skeleton = Skeleton(("select", "standardise"), "svm")
    assert skeletons(chain(skeleton)) == [skeleton]


def test_a_learner_that_no_data_reaches_is_invalid():
    assert skeletons(rooted(["standardise", "svm"], [(1, 2), (3, 2)])) == []


def test_only_steps_on_the_way_to_a_learner_are_its_own():
    graph = rooted(["standardise", "svm", "pca", "mlp"], [(1, 2), (2, 3), (1, 4), (4, 5)])
    assert skeletons(graph) == [Skeleton(("standardise",), "svm"), Skeleton(("pca",), "mlp")]


def test_other_nodes_are_bypassed_and_branches_kept():
    labels = ["split", "one-hot", "standardise", "join", "linear"]
    graph = rooted(labels, [(1, 2), (2, 3), (2, 4), (3, 5), (4, 5), (5, 6), (5, 2)])
    [pipeline] = pipelines(graph)
    assert pipeline.labels[2:] == ("standardise", "one-hot", "linear")
    assert {(1, 2), (1, 3), (2, 4), (3, 4)} <= pipeline.edges
    assert (1, 4) not in pipeline.edges
