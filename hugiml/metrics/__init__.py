"""What a model is scored by: a metric, and the outputs of a model that it needs.

Importing this loads NumPy alone, so that a mistyped name can be refused at once.
"""

from hugiml.metrics.catalogue import canonical_name, known_metric, metric_named, metric_names
from hugiml.metrics.choice import MetricChoice
from hugiml.metrics.metric import Metric
from hugiml.metrics.outputs import Classes, Method, Outputs, all_outputs, output_of
from hugiml.metrics.secondary import SECONDARY_LOSSES, secondary_scores

__all__ = [
    "SECONDARY_LOSSES",
    "Classes",
    "Method",
    "Metric",
    "MetricChoice",
    "Outputs",
    "all_outputs",
    "canonical_name",
    "known_metric",
    "metric_named",
    "metric_names",
    "output_of",
    "secondary_scores",
]
