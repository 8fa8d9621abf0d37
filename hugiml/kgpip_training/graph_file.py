"""The graph format of KGpip's authors (Helali et al., 2022).

Each graph has a line `#id`, the number of nodes, a label per line, the number of edges, and
`source target type` per line.
"""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from hugiml.errors import InputError
from hugiml.kgpip.graphs import READER, ROOT, Graph, rooted
from hugiml.kgpip_training.lines import numbered_lines

_READER_LABEL = "pandas.read_csv"
_MOST_NODES = 1000


def read_graphs(path: Path) -> list[tuple[str, Graph]]:
    """Each graph with the name of its dataset, which is the node that flows into the reader."""
    lines = numbered_lines(path)
    graphs = []
    for number, head in lines:
        try:
            if not head.startswith("#"):
                raise ValueError("it should start with #id")
            graphs.append(_graph(_counted(lines, "nodes"), _counted(lines, "edges")))
        except ValueError as error:
            raise InputError(f"{path}: cannot read the graph at line {number}: {error}") from None
    if not graphs:
        raise InputError(f"{path} holds no graphs")
    return graphs


def _counted(lines: Iterator[tuple[int, str]], what: str) -> list[str]:
    _, count = next(lines, (0, ""))
    if not count.isdecimal():
        raise ValueError(f"expected the number of {what}, not {count[:40]!r}")
    found = [line for _, line in islice(lines, int(count))]
    if len(found) < int(count):
        raise ValueError(f"the file ends within its {what}")
    return found


def _graph(labels: list[str], edge_lines: list[str]) -> tuple[str, Graph]:
    if len(labels) > _MOST_NODES:
        raise ValueError(f"it has over {_MOST_NODES:,} nodes")
    edges = [_edge(line, len(labels)) for line in edge_lines]
    roots = [(a, b) for a, b in edges if labels[b] == _READER_LABEL and a != b]
    if not roots:
        raise ValueError(f"no dataset flows into {_READER_LABEL}")
    dataset, encoder = max(roots)
    calls = [node for node in range(len(labels)) if node not in (dataset, encoder)]
    place = {dataset: 0, encoder: READER} | {old: new for new, old in enumerate(calls, len(ROOT))}
    moved = ((place[a], place[b]) for a, b in edges if a != b and {a, b} != {dataset, encoder})
    return labels[dataset], rooted((labels[node] for node in calls), moved)


def _edge(line: str, nodes: int) -> tuple[int, int]:
    ends = [int(end) for end in line.split()[:2] if end.isdecimal()]
    if len(ends) < 2 or max(ends) >= nodes:
        raise ValueError(f"{line[:40]!r} is not an edge between two of its {nodes} nodes")
    return ends[0], ends[1]
