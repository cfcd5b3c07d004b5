import bz2
import functools
import gzip
import hashlib
import http.server
import lzma
import threading

import numpy as np
import pytest

from skrnn import datasets
from skrnn.datasets import _download

NAME, CONTENT = "sst2/stsa.binary.dev", b"1 made up for a test\n0 and so is this\n"
EXPECTED = ["made up for a test", "and so is this"]


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Pin NAME to a file on a local server, and return the file."""
    pytest.importorskip("pooch")
    (tmp_path / "file").write_bytes(CONTENT)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        pinned = hashlib.sha256(CONTENT).hexdigest(), f"http://127.0.0.1:{server.server_port}/file"
        monkeypatch.setattr(_download, "registry", lambda: {NAME: pinned})
        monkeypatch.delenv("SKRNN_DATA", raising=False)
        monkeypatch.setenv("SKRNN_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path / "file"
        server.shutdown()


def test_a_file_is_downloaded_once_and_never_into_the_data_folder(served, monkeypatch):
    (served.parent / "data").mkdir()
    monkeypatch.setenv("SKRNN_DATA", str(served.parent / "data"))
    assert datasets.fetch_sst2("dev")[0] == EXPECTED
    served.unlink()
    assert datasets.fetch_sst2("dev")[0] == EXPECTED
    assert not list((served.parent / "data").iterdir())


def test_a_changed_file_is_refused_and_not_kept(served):
    served.write_bytes(b"1 something else\n")
    with pytest.raises(ValueError, match="SHA256"):
        datasets.fetch_sst2("dev")
    assert not (served.parent / "cache" / NAME).exists()


def test_a_failed_download_says_where_to_put_the_file(served):
    served.unlink()
    with pytest.raises(OSError, match=f"as {NAME} in the folder given by SKRNN_DATA"):
        datasets.fetch_sst2("dev")


@pytest.mark.parametrize(("ending", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_file_in_the_data_folder_is_read_in_place(served, monkeypatch, ending, codec):
    served.unlink()
    (served.parent / "sst2").mkdir()
    (served.parent / f"{NAME}.{ending}").write_bytes(codec.compress(CONTENT))
    monkeypatch.setenv("SKRNN_DATA", str(served.parent))
    assert datasets.fetch_sst2("dev")[0] == EXPECTED


def test_an_unknown_subset_lists_the_known():
    with pytest.raises(ValueError, match="'train', 'test'; got 'dev'"):
        datasets.fetch_trec("dev")


def test_the_pinned_checksums_are_those_of_the_real_files(data_dir):
    for name, (digest, _) in _download.registry().items():
        path = data_dir / name
        content = (
            path.read_bytes()
            if path.exists()
            else gzip.decompress((data_dir / f"{name}.gz").read_bytes())
        )
        assert hashlib.sha256(content).hexdigest() == digest, name


@pytest.mark.parametrize(
    ("fetch", "n_rows", "n_labels"),
    [
        (lambda: datasets.fetch_sst2("test"), 1821, 2),
        (datasets.fetch_sst5, 8544, 5),
        (datasets.fetch_mr, 10662, 2),
        (datasets.fetch_trec, 5452, 6),
        (lambda: datasets.fetch_trec(fine=True), 5452, 50),
        (datasets.fetch_sms_spam, 5574, 2),
        (datasets.fetch_banking77, 10003, 77),
    ],
)
def test_labelled_texts_have_their_published_sizes(data_dir, fetch, n_rows, n_labels):
    texts, labels = fetch()
    assert (len(texts), len(labels), len(np.unique(labels))) == (n_rows, n_rows, n_labels)


@pytest.mark.parametrize(
    ("fetch", "n_sentences", "n_tokens"),
    [
        (lambda: datasets.fetch_conll2000("test"), 2012, 47377),
        (lambda: datasets.fetch_conll2003("dev"), 3250, 51362),
        (lambda: datasets.fetch_ud_ewt("test"), 2077, 25094),
        (lambda: datasets.fetch_mpqa("ese"), 14492, 364570),
        (lambda: [list(map(str.split, datasets.fetch_ptb("dev")))], 3370, 70390),
    ],
)
def test_sentences_have_their_published_sizes(data_dir, fetch, n_sentences, n_tokens):
    for part in fetch():
        assert (len(part), sum(map(len, part))) == (n_sentences, n_tokens)


def test_plain_texts_have_their_published_sizes(data_dir):
    assert len(datasets.fetch_tiny_shakespeare()) == 1_115_394
    assert sum(len(line.split()) for line in datasets.fetch_wikitext2()) == 213_886
    hindi, latin = datasets.fetch_transliterations()
    assert len(hindi) == len(latin) == 14_919
    assert latin[0].isascii()


def test_instances_and_lexicons_come_by_name(data_dir):
    assert datasets.fetch_tsplib("ftv33").distances.shape == (34, 34)
    assert datasets.fetch_jobshop("la01").shape == (50, 3)
    assert datasets.fetch_lexicon()["superb"] > 0 > datasets.fetch_lexicon()["awful"]
    with pytest.raises(ValueError, match="berlin52"):
        datasets.fetch_tsplib("berlin")


def test_goemotions_has_a_column_for_each_named_label(data_dir):
    texts, labels, names = datasets.fetch_goemotions("dev")
    assert labels.shape == (len(texts), len(names)) == (5426, 28)
    assert labels.any(axis=1).all()
    thanks = [text.lower().startswith("thank") for text in texts]
    assert names[labels[thanks].sum(axis=0).argmax()] == "gratitude"


def test_the_clothing_table_is_what_pandas_reads_less_the_index_and_the_label(data_dir):
    pd, pl = pytest.importorskip("pandas"), pytest.importorskip("polars")
    table, labels = datasets.fetch_clothing_reviews()
    expected = pd.read_csv(_download.fetch("clothing_reviews/val.csv"), index_col=0)
    expected = expected.reset_index(drop=True).replace("\r\n?", "\n", regex=True)
    np.testing.assert_array_equal(labels, expected.pop("Recommended IND"))
    pd.testing.assert_frame_equal(pd.DataFrame(table).fillna(""), expected.fillna(""))
    assert pl.DataFrame(table).null_count().row(0) == tuple(expected.isna().sum())


def test_restaurant_spans_slice_their_texts(data_dir):
    texts, offsets = datasets.fetch_restaurants8k("test")
    assert len(texts) == len(offsets) == 3731
    spans = [
        (text[start:end], label)
        for text, row in zip(texts, offsets, strict=True)
        for start, end, label in row
    ]
    assert {label for _, label in spans} == {"date", "time", "people", "first_name", "last_name"}
    assert all(part for part, _ in spans)
    assert np.mean([part.istitle() for part, label in spans if label == "first_name"]) > 0.9


@pytest.mark.parametrize(("name", "n_nodes", "n_edges"), [("G1", 800, 19176), ("G11", 800, 1600)])
def test_a_graph_holds_each_published_edge_both_ways(data_dir, name, n_nodes, n_edges):
    weights, best = datasets.fetch_gset(name)
    assert (weights.shape, weights.nnz) == ((n_nodes, n_nodes), 2 * n_edges)
    assert (weights != weights.T).nnz == 0
    assert weights.sum() / 4 < best < n_edges  # a random cut takes half of the weight


def test_binary_addition_adds():
    X, y = datasets.make_binary_addition(50, 8, random_state=0)
    places = 2 ** np.arange(8)
    np.testing.assert_array_equal(y @ places, (X.sum(axis=2) @ places) % 256)
