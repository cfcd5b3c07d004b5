import gzip

import pytest

from skrnn.io import read_lexicon

SCORES = {"crisp": 2.0, "not café": -1.5, ";)": 1.0}
TABS = "crisp\t2\nnot café\t-1.5\n;)\t1\n"


def read(tmp_path, content, name="lexicon.txt", **arguments):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_lexicon(tmp_path / name, **arguments)


@pytest.mark.parametrize(
    "content",
    [
        TABS,
        TABS.replace("\n", "\t0.5\t[1, 2, 2]\r\n"),
        "# my words\n\n" + TABS.replace("\t", " "),
        "\ufeffword,score\n" + TABS.replace("\t", ",") + ",\n",
        'word;score\ncrisp;+2\nnot café;-1,5\n";)";1',
        '"crisp", "2"\n"not café", "−1.5"\n";)", positive\n',
        "crisp\t1\n" + TABS.replace("2", "3"),
        gzip.compress(TABS.encode()),
    ],
)
def test_every_table_gives_the_same_scores(tmp_path, content):
    assert read(tmp_path, content) == SCORES


def test_a_list_takes_its_sign_from_its_name_and_a_folder_joins_them(tmp_path):
    assert read(tmp_path, ";;;\n; about\n\ncrisp\na+\n", "Positive-words.txt") == {
        "crisp": 1,
        "a+": 1,
    }
    assert read(tmp_path, "; about\nstale\n", "negative.txt") == {"stale": -1}
    assert read(tmp_path, "soggy\n", "other.txt", score=-2) == {"soggy": -2}
    assert read_lexicon(tmp_path) == {"crisp": 1, "a+": 1, "stale": -1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TABS + "stale\n", "line 4: expected a word and its score"),
        ("stale\tNaN\n" + TABS, "line 1"),
        ("word\tscore\nstale\t\n" + TABS, "line 2"),
        ("a,1\nb,2\nc,1,5\n", "line 3"),
        ("2,crisp\n-1,stale\n", "line 1: expected one word, or a word and then its score"),
        ("crisp\nstale\n", "score=1 or score=-1"),
        (TABS.encode("latin-1"), "line 2.*encoding="),
        ("; nothing\n", "holds no lexicon"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("hu_liu/positive-words.txt", 2006),
        ("hu_liu/negative-words.txt", 4783),
        ("afinn/AFINN-en-165.txt", 3382),
        ("vader/vader_lexicon.txt.gz", 7506),
    ],
)
def test_the_published_lexicons_read_whole(data_dir, name, size):
    assert len(read_lexicon(data_dir / "lexicons" / name)) == size
