"""However a file is damaged, a reader either reads it or says where it is wrong."""

import gzip
import re

import numpy as np
import pytest

from skrnn import NGramLanguageModel, io

ARPA = """\\data\\
ngram 1=3
ngram 2=2

\\1-grams:
-99\t<s>\t-0.5
-0.25\ta\t0
-1\t</s>

\\2-grams:
-0.125\t<s> a
-0.75\ta </s>

\\end\\
"""
TSP = "NAME: t\nTYPE: TSP\nDIMENSION: 3\nEDGE_WEIGHT_TYPE: "
FILES = {
    "arpa": (NGramLanguageModel.from_arpa, ARPA),
    "conll": (io.read_conll, "Ann NNP B-PER\nleft VBD O\n\nOslo NNP B-LOC\n"),
    "conllu": (
        io.read_conllu,
        "# one\n" + "".join(f"{i}\tw\tw\tX" + "\t_" * 6 + "\n" for i in "12"),
    ),
    "jobshop": (io.read_jobshop, "2 2\n0 3 1 2\n1 4 0 1\n"),
    "lexicon": (io.read_lexicon, "word,score\nfine,2\ndull,-1.5\nweak,-1\n"),
    "points": (io.read_tsplib, TSP + "EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 3 0\n3 3 4\nEOF\n"),
    "matrix": (
        io.read_tsplib,
        TSP + "EXPLICIT\nEDGE_WEIGHT_FORMAT: UPPER_ROW\nEDGE_WEIGHT_SECTION\n1 2\n3\nEOF\n",
    ),
    "vectors": (io.read_word_vectors, "3 2\nfine 0.5 1\ndull -1 2e-3\nweak 0 7\n"),
}
JUNK = [
    b"",
    b" ",
    b"\n",
    b"\t",
    b"-",
    b"0",
    b"9" * 25,
    b"1e999",
    b"nan",
    b"x",
    b'"',
    b"\xe9",
    b"\0",
]


def damaged(content, rng):
    start = rng.integers(len(content))
    stop = start + rng.choice([0, 1, 1, 4, 12, len(content)])
    content = content[:start] + JUNK[rng.integers(len(JUNK))] + content[stop:]
    return gzip.compress(content)[: rng.integers(20, 90)] if rng.random() < 0.05 else content


@pytest.mark.parametrize("name", FILES)
def test_damage_gives_a_value_error_with_the_file_and_the_line(name, tmp_path):
    (read, clean), path, rng = FILES[name], tmp_path / "file", np.random.default_rng(0)
    path.write_text(clean)
    read(path)
    messages = []
    for _ in range(400):
        path.write_bytes(damaged(clean.encode(), rng))
        try:
            read(path)
        except ValueError as error:
            messages.append(str(error))
    assert len(messages) > 100
    assert all(str(path) in message for message in messages)
    of_the_whole_file = r"is a damaged gzip|holds no|has no|lists words without scores"
    assert [m for m in messages if not re.search(rf"(line|word) \d+|{of_the_whole_file}", m)] == []
