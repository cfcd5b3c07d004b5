import bz2
import gzip
import lzma
import threading
import zipfile

import pytest

from skrnn import NGramLanguageModel, io
from skrnn.io._files import read_lines
from tests.io.test_damage import FILES

CODECS = {"gz": gzip, "bz2": bz2, "xz": lzma}


def summary(result):
    """What a reader gave, in a form that can be compared."""
    if isinstance(result, NGramLanguageModel):
        return result.perplexity(["a a"])
    if isinstance(result, io.TSPLIBInstance):
        return result.distances.tolist()
    return repr((result.words, result.vectors) if hasattr(result, "vectors") else result)


@pytest.mark.parametrize("reader", FILES)
@pytest.mark.parametrize("ending", CODECS)
def test_every_reader_goes_by_the_content_and_not_the_name(tmp_path, reader, ending):
    (read, text), compress = FILES[reader], CODECS[ending].compress
    (tmp_path / "plain").write_text(text)
    n_threads = threading.active_count()
    for name, content in [
        (f"file.{ending}", compress(text.encode())),
        ("file", compress(text.encode("utf-16"))),
        (f"unpacked.{ending}", text.encode("utf-32")),
    ]:
        (tmp_path / name).write_bytes(content)
        assert summary(read(tmp_path / name)) == summary(read(tmp_path / "plain"))
    assert threading.active_count() == n_threads


@pytest.mark.parametrize("ending", [*CODECS, "GZ"])
def test_writers_compress_as_the_name_says(tmp_path, ending):
    path, decompress = tmp_path / f"out.{ending}", CODECS[ending.lower()].decompress
    io.write_conll(path, [["Zoë"]], [["O"]])
    assert decompress(path.read_bytes()) == "Zoë\tO\n\n".encode()
    NGramLanguageModel().fit(["a b", "b a"]).to_arpa(path)
    assert decompress(path.read_bytes()).endswith(b"\\end\\\n")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("ending", CODECS)
def test_a_damaged_archive_is_refused_by_name(tmp_path, ending):
    packed, path = CODECS[ending].compress(b"a b c d e f\n" * 99), tmp_path / "broken"
    flipped = [packed[:i] + bytes([packed[i] ^ 0xFF]) + packed[i + 1 :] for i in (10, 20, -6)]
    for content in [packed[:8], packed[:-3], *flipped]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match="broken is a damaged"):
            list(read_lines(path))


@pytest.mark.parametrize("reader", FILES)
def test_a_zip_archive_is_refused_with_advice_to_unpack_it(tmp_path, reader):
    read, text = FILES[reader]
    with zipfile.ZipFile(tmp_path / "file.zip", "w") as archive:
        archive.writestr("file", text)
    with pytest.raises(ValueError, match=r"file\.zip.*zip archive.*unpack it first"):
        read(tmp_path / "file.zip")
