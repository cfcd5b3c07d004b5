import csv
import gzip
import io
import re

import numpy as np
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
        ("stale\tNaN\n" + TABS, r"line 1: expected a word and its score; found .*NaN'\.$"),
        ("1\tpositive\t1\n2\tcrisp\t2\n3\tstale\t-1\n", "line 2: .*Pass word_column="),
        ("stale\tabout 2\n" + TABS, "line 1"),
        ("word\tscore\nstale\t\n" + TABS, "line 2"),
        ("a,1\nb,2\nc,1,5\n", "line 3"),
        ("2,crisp\n-1,stale\n", "line 1: expected one word, or a word and then its score"),
        ("crisp\nstale\n", "score=1 or score=-1"),
        (TABS.encode("latin-1"), "line 2.*encoding="),
        pytest.param(TABS + "a" * 200_000, "line 4: .*too long", id="a long line"),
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


GOOD_BAD = {"good": 2.0, "bad": -1.0}
COLUMNS = "word_column= and score_column="


@pytest.mark.parametrize(
    ("content", "advice", "arguments"),
    [
        ("good 2.0 0.5\nbad -1.0 0.3\n", COLUMNS, {"word_column": 0, "score_column": 1}),
        ("good 0.5 2\nbad 0.3 -1\n", COLUMNS, {"score_column": -1}),
        ("good adj 2\nbad adj -1\n", COLUMNS, {"word_column": 0, "score_column": 2}),
        ("word score sd\ngood 2 1\nbad -1 1\n", COLUMNS, {"score_column": "score"}),
        ("2,good\n-1,bad\n", COLUMNS, {"word_column": 1, "score_column": 0}),
        ("1\t2\tgood\n2\t-1\tbad\n", COLUMNS, {"word_column": 2, "score_column": 1}),
        (",w,s\n0,good,2\n1,bad,-1\n", COLUMNS, {"word_column": "w", "score_column": "s"}),
        ("word;count;score\ngood;9;2\nbad;3;-1\n", COLUMNS, {"score_column": 2}),
        ("word,positive,negative\ngood,2,0\nbad,-1,1\n", COLUMNS, {"score_column": "positive"}),
        ("good\tpositive\t2\nbad\tnegative\t-1\n", COLUMNS, {"score_column": 2}),
        ("good,2,10\nbad,-1,5\n", "score_column=1", {"score_column": 1}),
        ("good 2,0\nbad -1,0\n", "delimiter=", {"delimiter": " "}),
        ("good: 2\nbad: -1\n", "delimiter=", {"delimiter": ":"}),
        ("good|2\nbad|-1\n", "delimiter=", {"delimiter": "|"}),
    ],
)
def test_an_unclear_table_is_refused_with_the_arguments_that_read_it(
    tmp_path, content, advice, arguments
):
    for name in ("lexicon.txt", "positive.txt"):
        with pytest.raises(ValueError, match=rf"line \d: .*{advice}"):
            read(tmp_path, content, name)
    assert read(tmp_path, content, **arguments) == GOOD_BAD


@pytest.mark.parametrize(
    "content",
    [
        "good\t2\t0.5\nbad\t-1\t0.3\n",
        "good\t\t2\nbad\t\t\t-1\n",
        "word,mean,sd\ngood,2,1\nbad,-1,1\n",
        "good,2,positive\nbad,-1,negative\n",
        "My own words,\n,\nword,score\ngood,2\nbad,-1\n",
        "good 2 \nbad -1 \n",
        "sep=;\nword;score\ngood;2\nbad;-1\n",
    ],
)
def test_the_first_two_columns_are_read_where_nothing_speaks_against_them(tmp_path, content):
    assert read(tmp_path, content) == GOOD_BAD


def test_between_spaces_an_entry_may_be_a_phrase(tmp_path):
    mixed = "good 2\ncatch 22 -1\nnot bad 1\n"
    assert read(tmp_path, mixed) == {"good": 2, "catch 22": -1, "not bad": 1}
    phrases, expected = "very good 2\nnot good -1\n", {"very good": 2, "not good": -1}
    with pytest.raises(ValueError, match="phrase in double quotes"):
        read(tmp_path, phrases)
    assert read(tmp_path, '"very good" 2\n"not good" -1\n') == expected
    with pytest.raises(ValueError, match=r"line 2: .*double quotes"):
        read(tmp_path, "good 2 1\nnot good -1 1\n", score_column=1)
    assert read(tmp_path, '"very good" 2 1\n"not good" -1 1\n', score_column=1) == expected


@pytest.mark.parametrize(
    "content",
    [
        '"good"\n"well done"\n;)\n#win\n',
        "'good'\n'well done'\n';)'\n'#win'\n",
        'sep=,\ngood,\n"well done",\n;),\n#win,\n',
        ";my words\n;---\ngood\t\nwell done\n;)\n#win\n",
    ],
)
def test_a_list_gives_its_words_without_quotes_or_padding(tmp_path, content):
    assert read(tmp_path, content, score=1) == dict.fromkeys(["good", "well done", ";)", "#win"], 1)


def test_a_list_of_phrases_with_numbers_is_read_once_it_is_said_to_have_no_columns(tmp_path):
    with pytest.raises(ValueError, match=r"delimiter='\\t'"):
        read(tmp_path, "top 10\n5 stars\n", score=1)
    expected = {"top 10": 1, "5 stars": 1}
    assert read(tmp_path, "top 10\n5 stars\n", score=1, delimiter="\t") == expected


@pytest.mark.parametrize("arguments", [{}, {"score": 1}])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("able\tpositive\t0\n", "NRC"),
        ("able\tanger\t0\nable\tnegative\t0\nable\tpositive\t1\n", "NRC"),
        ("word,emotion,is\nable,negative,0\nable,positive,1\n", "NRC"),
        ("able negative 0\nable positive 1\n", "NRC"),
        ("type=weaksubj len=1 word1=able pos1=adj priorpolarity=positive\n", "MPQA"),
    ],
)
def test_a_file_that_no_argument_would_read_is_refused_without_naming_one(
    tmp_path, content, cause, arguments
):
    with pytest.raises(ValueError, match=cause) as error:
        read(tmp_path, content, **arguments)
    assert not re.search(r"(score|column|delimiter|encoding)=", str(error.value))


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("good\t\t0.5\nbad\t-1\t0.5\n", {}, "line 1: expected .*a word and .*its score"),
        ("fine 1\ngood 2.0 0.5\nbad -1\n", {}, "line 2: the spaces may separate"),
        ("good\nfine\nbad -1\n", {"score": 1}, "line 3: expected one word"),
        ("1,good,2\n2,bad,-1\n", {"score_column": 2}, COLUMNS),
        ("2,good\n", {"score_column": 0}, COLUMNS),
        ("w,s\ngood,2\n", {"score_column": "score"}, "named 'score' in the header; found 'w,s'"),
        ("good,2\n", {"score_column": 5}, "line 1"),
        ("good,2\n", {"delimiter": ";"}, "line 1: .*delimiter="),
        ("good,2\n", {"delimiter": ", "}, "one character"),
        ("good,2\n", {"score_column": 1.0}, "an integer, a str or None"),
        ("good,2\n", {"score": 1}, "already contains scores"),
        ("adj good\n", {"score": 1, "word_column": 1}, "no column of scores"),
        ('{"good": 2, "bad": -1}', {}, "line 1"),
    ],
)
def test_cells_that_do_not_suit_the_arguments_are_refused(tmp_path, content, arguments, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content, **arguments)


def test_a_table_that_could_be_meant_in_two_ways_is_never_read_silently(tmp_path):
    """Writers with different entries in mind may produce the same text, which must be refused.

    Each keeps to the documented rule as far as it goes: the word comes first, and without a header
    its score comes before other numbers.
    """
    rng, meanings = np.random.default_rng(0), {}
    for _ in range(3000):
        delimiter, point = rng.choice(["\t", ";", ",", " "]), rng.choice([".", ","])
        tail = rng.choice(["", " 2", " adj"])  # the end of a phrase, or else a column
        before = rng.choice(["", "adj"]) if not tail else ""
        after, half = rng.choice(["", "5"]), rng.choice([0, 0.5])
        entries = {"good" + tail: 2 + half, "bad" + tail: rng.choice([-2, 2]) * (1 + half / 2)}
        rows = [(w, before, f"{s:g}".replace(".", point), after) for w, s in entries.items()]
        text = "".join(delimiter.join(filter(None, row)) + "\n" for row in rows)
        meanings.setdefault(text, []).append(entries)
    n_ambiguous = n_read = 0
    for text, meant in meanings.items():
        is_ambiguous = any(entries != meant[0] for entries in meant)
        n_ambiguous += is_ambiguous
        try:
            result = read(tmp_path, text)
        except ValueError:
            continue
        assert not is_ambiguous, text
        assert result == meant[0], text
        n_read += 1
    assert n_ambiguous > 10
    assert n_read > 50


def test_any_table_reads_rightly_once_its_layout_is_stated(tmp_path):
    rng = np.random.default_rng(0)
    words = ["good", "not bad", "7", ";)", 'a "b"', "x,y", "positive", "#win"]
    for _ in range(300):
        entries = {w: rng.integers(-6, 7) / 2 for w in rng.choice(words, 3, replace=False).tolist()}
        delimiter, order = str(rng.choice(list("\t;, |"))), rng.permutation(4).tolist()
        rows = [["word", "score", "id", "pos"]] * rng.integers(2)
        rows += [[w, s, i, "adj"] for i, (w, s) in enumerate(entries.items())]
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows([row[i] for i in order] for row in rows)
        columns = {"word_column": order.index(0), "score_column": order.index(1)}
        assert read(tmp_path, text.getvalue(), delimiter=delimiter, **columns) == entries
