"""Caption metrics and scoring protocols."""

from mocaption.evaluation.bertscore import BertScorer
from mocaption.evaluation.metrics import METRICS
from mocaption.evaluation.predictions import read_predictions
from mocaption.evaluation.protocols import PROTOCOLS, check_protocol, normalise
from mocaption.evaluation.scoring import Report, report, score_captions

__all__ = [
    "METRICS",
    "PROTOCOLS",
    "BertScorer",
    "Report",
    "check_protocol",
    "normalise",
    "read_predictions",
    "report",
    "score_captions",
]
