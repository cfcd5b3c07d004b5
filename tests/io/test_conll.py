import gzip

import numpy as np
import pytest

from skrnn.io import read_conll, read_conllu, write_conll

CONLL = "-DOCSTART- -X- O\n\nZoë NNP B-PER\nowes VBZ O\n# # O\n\n#tag NN O\nOslo NNP B-LOC\n\n"
TOKENS = [["Zoë", "owes", "#"], ["#tag", "Oslo"]]
TAGS = [["B-PER", "O", "O"], ["O", "B-LOC"]]


def conllu(*rows):
    return "".join("\t".join([*row.split("|"), *"______"]) + "\n" if row else "\n" for row in rows)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "tagged.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        CONLL,
        CONLL.rstrip(),
        "\ufeff" + CONLL.replace("\n", "\r\n"),
        CONLL.replace(" ", "\t"),
        CONLL.replace(" ", "   ").replace("\n\n", " \n \t\n\n"),
        "# from the tests\n# sentence 1\n" + CONLL,
        CONLL.encode("utf-16"),
        gzip.compress(CONLL.encode()),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved, content):
    assert read_conll(saved(content)) == (TOKENS, TAGS)


def test_another_column_and_another_encoding(saved):
    path = saved(CONLL.encode("latin-1"))
    assert read_conll(str(path), 1, encoding="latin-1")[1] == [["NNP", "VBZ", "#"], ["NN", "NNP"]]
    with pytest.raises(ValueError, match=r"line 3.*encoding="):
        read_conll(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a N O\nb N\n", "line 2: 2 column"),
        ("a\nb\n", "line 1: expected a token and its tag"),
        ("\n\n", "no tagged tokens"),
        (conllu("1|a|a|X", "2|b|b|X"), "read_conllu"),
    ],
)
def test_a_damaged_file_is_refused_with_its_line(saved, content, message):
    with pytest.raises(ValueError, match=message):
        read_conll(saved(content))


@pytest.mark.parametrize("name", ["out.txt", "out.txt.gz"])
def test_whatever_is_written_reads_back(tmp_path, name):
    rng = np.random.default_rng(0)
    pieces = ["#", "a", "É", "x y", "\u00a0", "\u2028", '"', "=1", "好"]
    for _ in range(50):
        lengths = rng.integers(1, 4, rng.integers(1, 4))
        X, y = ([["".join(rng.choice(pieces, 2)) for _ in range(n)] for n in lengths] for _ in "Xy")
        write_conll(tmp_path / name, X, y)
        assert read_conll(tmp_path / name) == (X, y)


@pytest.mark.parametrize("token", ["a\tb", "a\nb", "", " a", "-DOCSTART-", None])
def test_a_token_that_would_not_read_back_is_refused_and_the_old_file_kept(saved, token):
    path = saved(CONLL)
    with pytest.raises(ValueError, match=r"X\[1\]\[0\]"):
        write_conll(path, [["a"], [token]], [["O"], ["O"]])
    assert read_conll(path) == (TOKENS, TAGS)
    assert list(path.parent.iterdir()) == [path]


def test_conllu_skips_comments_ranges_and_empty_nodes(saved):
    rows = ["1-2|it's|_|_", "1|it|it|PRON", "2|'s|be|AUX", "2.1|x|x|X", "", "1|10 000|10 000|NUM"]
    path = saved("# text = it's\n" + conllu(*rows))
    assert read_conllu(path) == ([["it", "'s"], ["10 000"]], [["PRON", "AUX"], ["NUM"]])
    assert read_conllu(path, "LEMMA")[1][0] == ["it", "be"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (conllu("1|a|a|X", "1|b|b|X"), "line 2: expected word 2"),
        ("1\ta\ta", "line 1: expected 10"),
        (conllu("1.0|a|a|X"), "line 1: expected word 1"),
    ],
)
def test_damaged_conllu_is_refused_with_its_line(saved, content, message):
    with pytest.raises(ValueError, match=message):
        read_conllu(saved(content))


WORDS, LABELS = [["Wir", "in", "#"], ["7", "Ulm"]], [["O", "O", "O"], ["O", "B-LOC"]]


def laid_out(row, comment="", start=1):
    """WORDS and LABELS, with a sentence's number as {s}, and a row's as {i}."""
    lines = []
    for s, (words, labels) in enumerate(zip(WORDS, LABELS, strict=True), start=1):
        pairs = enumerate(zip(words, labels, strict=True), start=start)
        lines += [comment + "".join(row.format(s=s, i=i, w=w, t=t) + "\n" for i, (w, t) in pairs)]
    return "\n".join(lines)


NUMBERED = {
    "Universal NER": (laid_out("{i}\t{w}\t{t}\t-\tann", "# sent_id = 1\n# text = Wir ann\n"), 1, 2),
    "GermEval": (laid_out("{i}\t{w}\t{t}\tO", "#\thttp://a.example\t[2009]\t\n"), 1, 2),
    "CoNLL-X": (laid_out("{i}\t{w}\t_\t{t}\t_\t_\t0\tROOT\t_\t_"), 1, 3),
    "CoNLL-2009": (laid_out("{s}_{i}\t{w}\t_\t_\t{t}" + "\t_" * 9), 1, 4),
    "CoNLL-2012": (laid_out("bc/00  0  {i}  {w}  {t}", "#begin document (bc/00)\n", 0), 3, -1),
    "WebAnno": (laid_out("{s}-{i}\t0-3\t{w}\t{t}", "#Text=Wir\n"), 2, -1),
    "from 0": (laid_out("{i} {w} {t}", "# sentence O\n", start=0), 1, -1),
    "from 500": (laid_out("{i} {w} {t}", start=500), -2, -1),
    "by sentence": (laid_out("{s}\t{w}\t{t}"), 1, 2),
    "with a range": ("1-2\tWirin\t_\n" + laid_out("{i}\t{w}\t{t}"), 1, 2),
}


@pytest.mark.parametrize("name", NUMBERED)
def test_numbered_rows_are_refused_until_the_token_column_is_given(saved, name):
    content, token_column, column = NUMBERED[name]
    with pytest.raises(ValueError, match=r"line \d.*token_column=.* column="):
        read_conll(saved(content))
    assert read_conll(saved(content), column, token_column=token_column) == (WORDS, LABELS)


@pytest.mark.parametrize("content", ["doc7 a O\ndoc7 b O\n", "1 Hi O\n\n2 Yes O\n\n3 No O\n"])
def test_ids_are_noticed_in_short_sentences_too(saved, content):
    with pytest.raises(ValueError, match="token_column="):
        read_conll(saved(content))


def test_numbers_can_be_the_tokens(saved):
    assert read_conll(saved("1 CD O\nday NN O\n"))[0] == [["1", "day"]]
    assert read_conll(saved("1\tO\n2\tO\n"))[0] == [["1", "2"]]
    assert read_conll(saved("#\tSYM\tO\n1\tCD\tO\n"), token_column=0)[0] == [["#", "1"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"token_column": 3}, "token_column is 3, but the line has 3 columns"),
        ({"token_column": 2}, "the same cell"),
        ({"token_column": "form"}, "token_column"),
        ({"column": 1}, "line 2: column 1 is empty"),
    ],
)
def test_a_column_that_cannot_be_read_is_refused(saved, arguments, message):
    with pytest.raises(ValueError, match=message):
        read_conll(saved("In\tIN\tO\nNew York\t\tB-LOC\n"), **arguments)


@pytest.mark.parametrize(
    ("content", "column"),
    [
        ("In\tIN\tO\nNew York\t\tB-LOC\n", -1),
        ("In\t\tO\nNew York\tNNP\tB-LOC\n", 2),
        ("In\t\tO\nNew York\t\tB-LOC\n", 2),
        ("In\t\tO\nNew York\t\tB-LOC\n", 1),
        ("In\t\t\tO\nNew York\tB-LOC\n", 1),
        ("In\t\tO\t_\nNew York\t\tB-LOC\t_\n", 2),
        ("In\tO\tnote\nNew York\tB-LOC\t\n", 1),
        ("In\tO\t\nNew York \t B-LOC\n", -1),
        ("In O\nNew York\tB-LOC\n", -1),
    ],
)
def test_between_tabs_a_token_keeps_its_spaces_and_a_cell_its_column(saved, content, column):
    assert read_conll(saved(content), column) == ([["In", "New York"]], [["O", "B-LOC"]])


@pytest.mark.parametrize(
    "line", ["New York\t", "New York", "York\t", "\tB-LOC", "#york", "#york\t", "# SYM"]
)
def test_a_line_without_its_token_or_its_tag_is_refused(saved, line):
    with pytest.raises(ValueError, match="line 2: "):
        read_conll(saved(f"In\tO\n{line}\nnow\tO\n"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (laid_out('"{w}" "{t}"'), "quoted"),
        (laid_out('"{w}"\t"{t}"'), "quoted"),
        (laid_out("'{w}' '{t}'"), "quoted"),
        (laid_out('"{w}"\t{i}'), "quoted"),
        (laid_out('{s}\t"{w}"\t"{t}"'), "quoted"),
        ('"word" "tag"\n"1" "New York" "B-LOC"\n"2" "" ""\n"3" "\\"" "O"\n', "quoted"),
        ('"In" "O"\n"Ulm" "B-LOC"\nNA NA\n"Go" "O"\n', "quoted"),
        ('"","word","tag"\n"1","In","O"\n', "quoted"),
        (laid_out("{w},{t}"), "commas"),
        (laid_out("{w}, {t}"), "commas"),
        (laid_out("{w};{t}"), "semicolons"),
        ('New York,B-LOC\n",",O\nthe,O\nend,O\nof,O\n', "commas"),
    ],
)
def test_a_csv_file_is_refused_by_cause(saved, content, cause):
    with pytest.raises(ValueError, match=f"line 1: .*{cause}"):
        read_conll(saved(content))


def test_quoted_conllu_is_refused(saved):
    with pytest.raises(ValueError, match=r"line 1: .*quoted"):
        read_conllu(saved('1\t"Hi"\t"hi"\t"INTJ"' + '\t"_"' * 6))


@pytest.mark.parametrize(
    "tokens", [['"', "Hi", '"'], ['"'], ['"Hi"', "there"], ["1,000"], [","], ["a|DT", "b|NN"]]
)
@pytest.mark.parametrize("separator", " \t")
def test_quotation_marks_and_commas_are_still_tokens(saved, tokens, separator):
    content = "".join(f"{token}{separator}O\n" for token in tokens)
    assert read_conll(saved(content))[0] == [tokens]


def test_tags_that_would_read_as_a_quoted_file_are_not_written(tmp_path):
    with pytest.raises(ValueError, match="in quotation marks"):
        write_conll(tmp_path / "out", [["a", "b"]], [['"O"', '"X"']])


def test_a_byte_order_mark_is_a_token_only_where_it_fills_a_cell(saved):
    content = "\ufeffa\tO\n\ufeff\tO\n\n\ufeffb\tO\n"
    assert read_conll(saved(content))[0] == [["a", "\ufeff"], ["b"]]


def test_a_file_may_mix_tabs_and_spaces(saved):
    content = "a\tDT\nb\tNN\nthe DT\ngo VB\n"
    assert read_conll(saved(content)) == ([["a", "b", "the", "go"]], [["DT", "NN", "DT", "VB"]])


@pytest.mark.parametrize("row", ["{w}\t{t}", "{w} {t}", "{w} _ _ {t}", "{w}\t_\t_\t{t}"])
@pytest.mark.parametrize(
    "comment", ["# id 7\tdomain=en", "# id 7 domain=en", "# sent_id = O", "# note", "#", "#id=7"]
)
def test_a_comment_above_a_sentence_is_skipped(saved, row, comment):
    assert read_conll(saved(laid_out(row, comment + "\n"))) == (WORDS, LABELS)


@pytest.mark.parametrize(
    ("content", "tokens"),
    [
        ("a DT\n# SYM\nb NN\n", [["a", "#", "b"]]),
        ("# SYM\na DT\n# SYM\n", [["#", "a", "#"]]),
        ("#\tSYM\na\tDT\n", [["#", "a"]]),
        ("# # I-NP\na DT B-NP\n", [["#", "a"]]),
        ("# SYM O\nfive CD O\n", [["#", "five"]]),
        ("#tag X\n#it Y\n\n#yes Z\n", [["#tag", "#it"], ["#yes"]]),
        ("a DT\n# a remark inside\nb NN\n", [["a", "b"]]),
    ],
)
def test_a_hash_with_tags_beside_it_is_a_token(saved, content, tokens):
    assert read_conll(saved(content))[0] == tokens


def test_a_line_that_may_be_a_comment_or_a_token_is_refused_and_a_tab_settles_it(saved):
    with pytest.raises(ValueError, match=r"line 1: .*comment or the token.*tabs"):
        read_conll(saved("# SYM\na DT\nb NN\n"))
    assert read_conll(saved("#\tSYM\na DT\nb NN\n"))[0] == [["#", "a", "b"]]


def test_awkward_sentences_are_refused_by_the_writer_or_read_back_exactly(tmp_path):
    rng, path, n_written = np.random.default_rng(0), tmp_path / "out", 0
    cells = [
        "#",
        "# id 7",
        "#a",
        "# #",
        "1",
        "2",
        "1-2",
        "a b",
        "O",
        "k=v",
        "BZh",
        "\x0c",
        "\ud800",
    ]
    for _ in range(1000):
        lengths = rng.integers(1, 4, rng.integers(0, 3))
        X, y = ([rng.choice(cells, n).tolist() for n in lengths] for _ in "Xy")
        try:
            write_conll(path, X, y)
        except ValueError as error:
            assert str(error).startswith(("X", "y"))
        else:
            assert read_conll(path) == (X, y)
            n_written += 1
    assert n_written > 200


def test_conllu_keeps_a_word_whole_beside_an_empty_field(saved):
    path = saved(conllu("1|New York||PROPN", "2|#|#|SYM"))
    assert read_conllu(path) == ([["New York", "#"]], [["PROPN", "SYM"]])
    with pytest.raises(ValueError, match="line 1: column 2 is empty"):
        read_conllu(path, "lemma")
    with pytest.raises(ValueError, match="line 1: expected 10 fields, found 9"):
        read_conllu(saved(conllu("1|New York|PROPN")))


def test_conllu_plus_is_read_by_the_columns_that_it_names(saved):
    path = saved("# global.columns = ID NE FORM\n" + laid_out("{i}\t{t}\t{w}"))
    assert read_conllu(path, "ne") == (WORDS, LABELS)
    with pytest.raises(ValueError, match="one of id, ne, form"):
        read_conllu(path)
