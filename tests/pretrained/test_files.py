"""Finding a model, in a folder or on a stand-in for the Hub, and what is said when that fails."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from numpy.testing import assert_allclose

from skrnn.text import ContextualVectors
from tests.support.encoders import reference_states, transformer, write_transformer


def assert_works(*arguments, **parameters):
    vectors = ContextualVectors(*arguments, **parameters, cache_size=0).encode(["fine"])[0]
    assert_allclose(vectors, reference_states(["fine"])[1:-1], atol=1e-5)


def assert_refused(message, *arguments, **parameters):
    with pytest.raises((OSError, ValueError), match=message):
        ContextualVectors(*arguments, **parameters).encode(["fine"])


@pytest.mark.parametrize("file", ["onnx/model.onnx", "model.onnx", "the only öne.onnx"])
def test_the_onnx_file_is_found(tmp_path, file):
    assert_works(str(write_transformer(tmp_path, file)))


def test_one_of_several_onnx_files_must_be_chosen(tmp_path):
    write_transformer(write_transformer(tmp_path, "a.onnx", quantised=True), "b.onnx")
    assert_refused(r"Set file= to one of \['a.onnx', 'b.onnx'\]", tmp_path)
    assert_refused("has no c.onnx", tmp_path, file="c.onnx")
    assert_works(tmp_path, file="b.onnx")


def test_weights_in_a_file_of_their_own_are_read(tmp_path):
    import onnx

    path = write_transformer(tmp_path, "model.onnx") / "model.onnx"
    onnx.save(transformer(), path, save_as_external_data=True, location="w", size_threshold=99)
    assert_works(tmp_path)


@pytest.mark.parametrize(("form", "is_shared"), [("plain", False), ("branches", True)])
def test_weights_are_read_through_the_links_of_the_hubs_cache(tmp_path, form, is_shared):
    import onnx

    folder, blobs = write_transformer(tmp_path / "m/snapshots/main"), tmp_path / "m/blobs"
    options = {"location": "model.onnx_data", "size_threshold": 99}
    path = folder / "onnx" / "model.onnx"
    onnx.save(transformer(form=form), path, save_as_external_data=True, **options)
    blobs.mkdir()
    for i, file in enumerate(list(path.parent.iterdir())):
        file.rename(blobs / str(i))
        file.symlink_to(f"../../../blobs/{i}")
        if is_shared:  # between repositories, by newer releases of huggingface_hub
            (tmp_path / f"blobs/0{i}").mkdir(parents=True)
            (blobs / str(i)).rename(tmp_path / f"blobs/0{i}/hash")
            (blobs / str(i)).symlink_to(f"../../blobs/0{i}/hash")
    assert_works(folder)


def test_weights_are_not_read_from_outside_the_models_folder(tmp_path):
    import onnx

    folder = write_transformer(tmp_path / "model", "model.onnx")
    options = {"save_as_external_data": True, "location": "w", "size_threshold": 99}
    onnx.save(transformer(), folder / "model.onnx", **options)
    (folder / "w").symlink_to((folder / "w").rename(tmp_path / "private"))
    assert_refused("cannot be read as an ONNX model.*outside its folder.*private", folder)


def test_a_replaced_file_is_read_again(tmp_path):
    ContextualVectors(write_transformer(tmp_path, quantised=True)).encode(["fine"])
    assert_works(write_transformer(tmp_path))


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json"])
def test_a_byte_order_mark_is_passed_over(tmp_path, name):
    path = write_transformer(tmp_path) / name
    path.write_text(path.read_text(), "utf-8-sig")
    assert_works(tmp_path)


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("onnx/model.onnx", None, "has no ONNX file.*optimum-cli export"),
        ("onnx/model.onnx", b"version https://git-lfs", "model.onnx cannot be read as an ONNX"),
        ("onnx/model.onnx", b"", "model.onnx is not a text encoder"),
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("tokenizer.json", b"<html>", "tokenizer.json is not valid JSON"),
        ("tokenizer.json", b"{}", "tokenizer.json cannot be read as a tokenizer"),
        ("config.json", b'{"max_', "config.json is not valid JSON"),
        ("config.json", b"[]", "config.json must hold a JSON object"),
    ],
)
def test_a_missing_or_broken_file_is_named(tmp_path, name, contents, message):
    path = write_transformer(tmp_path) / name
    path.unlink() if contents is None else path.write_bytes(contents)
    assert_refused(message, tmp_path)


def test_a_model_of_another_kind_is_refused(tmp_path):
    assert_refused("no vector for each token", write_transformer(tmp_path / "a", output="logits"))
    assert_refused("not a text encoder.*pixels", write_transformer(tmp_path / "b", mask="pixels"))


def test_settings_that_the_model_cannot_meet_are_refused(tiny):
    assert_refused("layer=4, but the encoder has layers 0 to 3", tiny, layer=4)
    assert_refused("takes 24 pieces at most", tiny, window=25)
    assert_refused("no room for text after the 2 special pieces", tiny, window=2)
    assert_refused("after the 4 special pieces, counting .* prefix", tiny, window=4, prefix="q! ")
    assert_refused("batch_size does not apply to an ONNX model", tiny, batch_size=2)


def test_a_window_that_the_files_do_not_limit_can_be_too_long(tmp_path):
    (write_transformer(tmp_path) / "config.json").unlink()
    with pytest.raises(ValueError, match=r"(?s)failed on an input of 32 pieces.*smaller window"):
        ContextualVectors(tmp_path).encode(["fine " * 30])


def test_a_wrong_path_is_not_looked_for_on_the_hub(tiny):
    for path in (tiny / "absent", str(tiny / "onnx" / "model.onnx"), "./absent"):
        assert_refused("is not a folder", path)
    assert_refused("neither a folder nor a model", "models/of/mine")


class Hub(BaseHTTPRequestHandler):
    """It has owner/tiny, and owner/torch with no ONNX file."""

    def do_HEAD(self):
        self.server.paths.append(self.path)
        body, (_, is_file, name) = None, self.path.partition("/owner/tiny/resolve/main/")
        if is_file:
            body = (self.server.folder / name).read_bytes()
        elif (model := self.path.removeprefix("/api/models/")) in ("owner/tiny", "owner/torch"):
            names = ["config.json", "tokenizer.json", "modeling.py", "pytorch_model.bin"]
            names += ["onnx/model.onnx", "onnx/model_q4.onnx"] * (model == "owner/tiny")
            body = json.dumps({"id": model, "siblings": [{"rfilename": n} for n in names]}).encode()
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body or b"")))
        self.send_header("ETag", hashlib.sha256(body or b"").hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        return body or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tiny):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.paths = tiny, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


ENCODE = """
import sys
from skrnn.text import ContextualVectors
for name in sys.argv[1:]:
    try:
        print(ContextualVectors(name).encode(["fine"])[0].shape)
    except OSError as error:
        print(repr(error))
"""


def encode_with(hub, home, *names):
    """In a process of its own, as huggingface_hub reads its settings at import."""
    environment = {name: value for name, value in os.environ.items() if name[:3] != "HF_"}
    environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(home)}
    environment |= {"no_proxy": "127.0.0.1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    command = [sys.executable, "-c", ENCODE, *names]
    return subprocess.check_output(command, env=environment, text=True).splitlines()


def test_only_data_is_downloaded_and_only_once(hub, tmp_path):
    found, unknown, no_onnx = encode_with(hub, tmp_path, "owner/tiny", "owner/typo", "owner/torch")
    assert found == "(1, 8)"
    assert "neither a folder nor a model that Hugging Face offers. Check the name" in unknown
    assert "has no ONNX file" in no_onnx
    files = {path.partition("/resolve/main/")[2] for path in hub.paths} - {""}
    assert files == {"config.json", "tokenizer.json", "onnx/model.onnx"}

    hub.shutdown()
    hub.server_close()
    found, offline = encode_with(hub, tmp_path, "owner/tiny", "owner/other")
    assert found == "(1, 8)"
    assert "could not be downloaded" in offline
    assert "The first use needs network access" in offline
