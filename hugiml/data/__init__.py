"""Tables to compare models on: the built-in panels, users' files and public repositories."""

from hugiml.data.dataset import Dataset, Source
from hugiml.data.files import warm_up
from hugiml.data.remote import NotSupplied
from hugiml.data.sources import check_name, load_dataset

__all__ = ["Dataset", "NotSupplied", "Source", "check_name", "load_dataset", "warm_up"]
