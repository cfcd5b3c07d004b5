import gzip

import numpy as np
import pytest

from skrnn.io.arpa import Section, read_arpa, write_arpa

CLEAN = """\\data\\
ngram 1=3
ngram 2=2

\\1-grams:
-99\t<s>\t-0.5
-0.25\tno\u00a0break\t0
-1\t</s>\t0

\\2-grams:
-0.125\t<s> no\u00a0break
-0.75\tno\u00a0break </s>

\\end\\
"""


@pytest.fixture(params=[1, 3, 100])
def _block_sizes(request, monkeypatch):
    monkeypatch.setattr("skrnn.io.arpa._LINES_PER_BLOCK", request.param)


def read(tmp_path, content):
    (tmp_path / "model").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_arpa(tmp_path / "model")


@pytest.mark.usefixtures("_block_sizes")
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\t", " ").rstrip(),
        CLEAN.replace("\t", "  ").replace("\n", " \n\n "),
        CLEAN.replace("\n\n", "\n").replace("\t0\n", "\n"),
        CLEAN.replace("ngram 1=", "ngram  1=      ").replace("-0.25", "-2.5e-01"),
        "Made by a toolkit. Beginning of data mark: \\data\\\n\\1-grams:\n" + CLEAN + "the end\n",
        gzip.compress(CLEAN.encode()),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r").replace("\\2", "\ufeff\\2"),
    ],
)
def test_every_layout_gives_the_same_model(tmp_path, content):
    arpa = read(tmp_path, content)
    assert arpa.words == ["<s>", "no\u00a0break", "</s>"]
    assert [[part.tolist() for part in section] for section in arpa.sections] == [
        [[[0], [1], [2]], [-99, -0.25, -1], [-0.5, 0, 0]],
        [[[0, 1], [1, 2]], [-0.125, -0.75], [0, 0]],
    ]


@pytest.mark.usefixtures("_block_sizes")
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "data", r"line 14: .*is this an ARPA file"),
        ("ngram 1=3\nngram 2=2", "", "line 4: expected a count"),
        ("ngram 2=2", "ngram 3=2", "line 3: expected the count of 2-grams"),
        ("ngram 1=3", "ngram 1=4", "line 10: the header declares 4 1-grams"),
        ("ngram 2=2", "ngram 2=1", "line 14: the header declares 1 2-grams"),
        ("ngram 2=2\n", "", r"line 9: expected \\end"),
        ("\\2-grams:", "\\3-grams:", r"line 10: expected \\2-grams"),
        ("-0.25", "-0,25", "line 7: expected a log-probability, a word"),
        ("-0.25", "-0.25x", "line 7: expected a log-probability, a word"),
        ("-0.25", "\u22120.25", "line 7: expected a log-probability, a word"),
        ("-0.5", "-0.5 0", "line 6: expected a log-probability, a word"),
        ("-0.125", "-0.1 25", "line 11: expected a log-probability, 2 words"),
        ("-0.25", "nan", "line 7: a log-probability must be"),
        ("-0.25", "0.25", "line 7: a log-probability must be"),
        ("-0.5", "inf", "line 6: the back-off weight"),
        ("<s> no\u00a0break", "<s>", "line 11: expected a log-probability, 2 words"),
        ("<s> no\u00a0break", "<s> <s> </s>", "line 11: expected a log-probability, 2 words"),
        ("<s> no\u00a0break", "<s> other", "line 11: the word 'other' is not among"),
        ("no\u00a0break </s>", "<s> no\u00a0break", "line 12: this n-gram is listed twice"),
        ("-1\t</s>", "-1\t<s>", "line 8: this n-gram is listed twice"),
        ("\\end\\\n", "\\end\\\n" + CLEAN, "line 15: a second model"),
        ("-0.75", "-0.\0", "line 12: this is not text"),
        ("-0.75", "-0.\udcff", "line 12: this is not utf-8"),
        ("break\n-0.75", "\n\0", "line 11: the word 'no.xa0' is not among"),
    ],
)
def test_a_malformed_file_gets_its_line(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=f"model, {message}"):
        read(tmp_path, CLEAN.replace(old, new).encode("utf-8", "surrogateescape"))


def test_a_file_cut_anywhere_gets_the_line_where_it_ends(tmp_path):
    for length in range(len(CLEAN) - 1):
        last_line = CLEAN[:length].rstrip("\n").count("\n") + 1
        with pytest.raises(ValueError, match=f"line {last_line}:"):
            read(tmp_path, CLEAN[:length])


def test_a_cut_gzip_file_gets_a_line_too(tmp_path):
    lines = "".join(f"-1\tword{i}\n" for i in range(30_000))
    packed = gzip.compress(f"\\data\\\nngram 1=30000\n\\1-grams:\n{lines}\\end\\\n".encode())
    with pytest.raises(ValueError, match=r"line \d{4,}: .*cut off"):
        read(tmp_path, packed[: len(packed) // 2])


def test_writes_the_usual_layout(tmp_path):
    unigrams = Section(
        np.arange(3)[:, None], np.array([-np.inf, -0.25, -1]), np.array([-0.5, 0, 0])
    )
    bigrams = Section(np.array([[0, 1], [1, 2]]), np.array([-0.125, -0.75]), np.zeros(2))
    write_arpa(tmp_path / "model", ["<s>", "no\u00a0break", "</s>"], [3, 2], [unigrams, bigrams])
    assert (tmp_path / "model").read_text(encoding="utf-8") == CLEAN


def test_numbers_are_written_with_eight_significant_digits_and_read_to_the_bit(tmp_path):
    logs = -np.append(10 ** np.random.default_rng(0).uniform(-6, 3, 5000), [0, 99, 1.2345678e-300])
    words, texts = [f"w{i}" for i in range(len(logs))], [f"{log:.8g}" for log in logs]
    unigrams = Section(np.arange(len(logs))[:, None], logs, logs)
    write_arpa(tmp_path / "model", words, [len(words)], [unigrams])
    assert (tmp_path / "model").read_text().split()[4:-1:2] == texts
    read_back = read_arpa(tmp_path / "model").sections[0].log10_probs
    assert read_back.tolist() == list(map(float, texts))


def test_words_of_any_length_and_script_are_written_and_read(tmp_path):
    words = [*("a" * n for n in range(1, 40)), "a" * 16 + "b", "%", "%b", "5%s", "я" * 8, "\x1f"]
    words += ["#", '"', "a\vb", "\x85", "\u2028", "\\", "0"]
    rng = np.random.default_rng(0)
    pairs = rng.permutation(np.argwhere(np.ones((len(words), len(words)))))
    zeros = np.zeros(len(words))
    unigrams = Section(np.arange(len(words))[:, None], zeros, zeros)
    bigrams = Section(pairs, np.full(len(pairs), -0.5), np.zeros(len(pairs)))
    write_arpa(tmp_path / "model", words, [len(words), len(pairs)], [unigrams, bigrams])
    expected = "".join(f"-0.5\t{words[i]} {words[j]}\n" for i, j in pairs)
    assert f"2-grams:\n{expected}\n" in (tmp_path / "model").read_text(encoding="utf-8")
    arpa = read_arpa(tmp_path / "model")
    assert (arpa.words, arpa.sections[1].grams.tolist()) == (words, pairs.tolist())


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    def sections():
        yield Section(np.zeros((1, 1), int), np.zeros(1), np.zeros(1))
        raise KeyboardInterrupt

    (tmp_path / "model").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_arpa(tmp_path / "model", ["a"], [1, 1], sections())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("iARPA\n\n" + CLEAN, "IRSTLM iARPA file.*compile-lm --text=yes"),
        (gzip.compress(("\ufeff\r\niARPA\r\n" + CLEAN).encode()), "IRSTLM iARPA"),
        ("qARPA\n" + CLEAN, "IRSTLM qARPA"),
        ("qARPA 2 256 256\n" + CLEAN, "IRSTLM qARPA"),
        (b"blmt 2 3 2\n\0\xff", "IRSTLM binary"),
        (b"QblmtI 2 3 2\nNumCenters 256 256\n\0\xff", "quantized IRSTLM binary"),
        (b"mmap lm http://kheafield.com/code format version 5\n\0\0\x80", "KenLM binary"),
    ],
)
def test_a_toolkits_own_format_is_refused_by_name(tmp_path, content, name):
    with pytest.raises(ValueError, match=f"not plain ARPA.*{name}"):
        read(tmp_path, content)


def test_a_preamble_may_mention_another_format(tmp_path):
    assert read(tmp_path, "iARPA was converted to this\n" + CLEAN).words[0] == "<s>"
