"""The published files read to what release 0.1.0 read them to."""

import hashlib

import pytest

from skrnn import io
from skrnn.io.arpa import read_arpa


def vectors(path):
    # One sample is the top of a longer table, whose first line it keeps.
    table = io.read_word_vectors(path, max_words=99 if "wiki" in path.name else 3000)
    return list(table.words), table.vectors.tolist()


def arpa(path):
    model = read_arpa(path)
    return model.words, [[part.tolist() for part in section] for section in model.sections]


def tsplib(path):
    instance = io.read_tsplib(path)
    parts = instance.tour, instance.coordinates
    return [p.tolist() for p in parts if p is not None] or instance.distances.tolist()


def lexicon(path):
    # From Python 3.12, `sum` rounds the scores of a repeated word differently.
    return [(word, round(score, 6)) for word, score in io.read_lexicon(path).items()]


def digest(folder, pattern, read):
    paths = sorted(folder.glob(pattern), key=str)
    results = ascii([read(path) for path in paths])
    return len(paths), hashlib.sha256(results.encode()).hexdigest()[:16]


CASES = [
    ("conll2000/t*", io.read_conll, (2, "cd92c0a16c5168c8")),
    ("conll2003/eng.*", io.read_conll, (3, "bd2c46f088313660")),
    ("mpqa_opinion/?se.txt*", io.read_conll, (2, "87ee7a89c02f184d")),
    ("ud_english_ewt/*.conllu*", io.read_conllu, (3, "c5460160eac4d8bd")),
    ("lexicons/hu_liu", lexicon, (1, "f0893aa40454d94d")),
    ("lexicons/afinn/AFINN*", lexicon, (1, "d227daa5370f3265")),
    ("lexicons/vader/vader*", lexicon, (1, "0d96d210c55fdae8")),
    ("vectors/*", vectors, (6, "7be7c9e3419cfd3a")),
    ("arpa/*", arpa, (10, "bc107ae0752ac63a")),
    ("tsplib/*tsp", tsplib, (21, "2121928c616abf79")),
    ("tsplib/*.tour", tsplib, (14, "df1ef0d690d207c3")),
    ("jobshop/*[0-9]", lambda path: io.read_jobshop(path).tolist(), (9, "2fa88a4d04f50a18")),
]


@pytest.mark.parametrize(("pattern", "read", "expected"), CASES, ids=[case[0] for case in CASES])
def test_a_published_file_reads_as_it_always_has(data_dir, pattern, read, expected):
    assert digest(data_dir, pattern, read) == expected
