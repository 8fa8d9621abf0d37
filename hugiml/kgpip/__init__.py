"""KGpip: AutoML that starts from the pipelines that did well on similar tables."""
