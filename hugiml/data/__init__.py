"""Tables to compare models on: the built-in panel, users' files and public repositories."""

from hugiml.data.dataset import Dataset
from hugiml.data.sources import check_name, load_dataset

__all__ = ["Dataset", "check_name", "load_dataset"]
