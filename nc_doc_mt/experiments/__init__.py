"""Studies: lists of stages that run in order, each only if it is not already done.

Importing this package makes every stage known to gin.
"""

from nc_doc_mt.experiments.analyses import Ablation, Choices, Curve, Diversity, Oracle, Perplexity
from nc_doc_mt.experiments.building import Backtranslate, Prepare, Synthesize, Train
from nc_doc_mt.experiments.decoding import Decode, Propose, Tune
from nc_doc_mt.experiments.runner import Experiment, run_experiment
from nc_doc_mt.experiments.tables import Evaluate

__all__ = [
    "Ablation",
    "Backtranslate",
    "Choices",
    "Curve",
    "Decode",
    "Diversity",
    "Evaluate",
    "Experiment",
    "Oracle",
    "Perplexity",
    "Prepare",
    "Propose",
    "Synthesize",
    "Train",
    "Tune",
    "run_experiment",
]
