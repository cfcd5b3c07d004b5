"""Public data sets, each downloaded once from a pinned URL and verified against a checksum.

Downloading requires pooch, from the ``datasets`` extra. A file that is already under
``$SKRNN_DATA``, compressed or not, is read in place instead. Nothing is written to that folder.
"""

from skrnn.datasets._classification import (
    fetch_banking77,
    fetch_clothing_reviews,
    fetch_goemotions,
    fetch_lexicon,
    fetch_mr,
    fetch_sms_spam,
    fetch_sst2,
    fetch_sst5,
    fetch_trec,
)
from skrnn.datasets._language import (
    fetch_ptb,
    fetch_tiny_shakespeare,
    fetch_transliterations,
    fetch_wikitext2,
)
from skrnn.datasets._optimisation import fetch_gset, fetch_jobshop, fetch_tsplib
from skrnn.datasets._synthetic import make_binary_addition
from skrnn.datasets._tagging import (
    fetch_conll2000,
    fetch_conll2003,
    fetch_mpqa,
    fetch_restaurants8k,
    fetch_ud_ewt,
)

__all__ = [
    "fetch_banking77",
    "fetch_clothing_reviews",
    "fetch_conll2000",
    "fetch_conll2003",
    "fetch_goemotions",
    "fetch_gset",
    "fetch_jobshop",
    "fetch_lexicon",
    "fetch_mpqa",
    "fetch_mr",
    "fetch_ptb",
    "fetch_restaurants8k",
    "fetch_sms_spam",
    "fetch_sst2",
    "fetch_sst5",
    "fetch_tiny_shakespeare",
    "fetch_transliterations",
    "fetch_trec",
    "fetch_tsplib",
    "fetch_ud_ewt",
    "fetch_wikitext2",
    "make_binary_addition",
]
