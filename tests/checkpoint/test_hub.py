"""Downloads, against a stand-in for the Hub on this machine."""

import hashlib
import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import save_file

import tiny
from processes import python

COMMIT = "1234567890" * 4
# One process tries every name, since the Hub's client reads its address as it is imported.
LOAD = """
import json, sys
from edgebert import CheckpointError
from edgebert_converters.checkpoint.load import load_checkpoint
for wanted in sys.argv[1:]:
    name, _, revision = wanted.partition("@")
    try:
        found = load_checkpoint(name, revision=revision or None)
        print(json.dumps({**found.origin, "notes": found.notes}))
    except CheckpointError as error:
        print(json.dumps(str(error)))
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        self.wfile.write(self.answer())

    def answer(self):
        parts = self.path.split("?")[0].removeprefix("/api/models").split("/")
        name, action, revision, file = (
            (*parts[2:], None, "main", "")[:4] if len(parts) > 3 else (parts[2], None, "main", "")
        )
        folder = self.server.root / name
        if self.server.busy:
            return self.send(429)
        if name == "gated":
            return self.send(403, "GatedRepo")
        if not folder.is_dir():
            return self.send(404, "RepoNotFound")
        if revision not in ("main", "v2", COMMIT, self.server.commit):
            return self.send(404, "RevisionNotFound")
        paths = (path for path in folder.rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        if action == "resolve":
            file = "/".join(parts[5:])
            if file not in files:
                return self.send(404, "EntryNotFound")
            self.server.asked.add(f"{name}/{file}")
            return self.send(200, body=files[file])
        if action == "tree":
            listing = [
                {"type": "file", "path": path, "size": len(body), "oid": _etag(body)}
                for path, body in files.items()
            ]
        else:
            listing = {
                "id": name,
                "sha": self.server.commit,
                "siblings": [{"rfilename": f} for f in files],
            }
        return self.send(200, body=json.dumps(listing).encode())

    def send(self, status, code="", body=b""):
        self.send_response(status)
        headers = {"X-Error-Code": code, "X-Repo-Commit": self.server.commit, "ETag": _etag(body)}
        for key, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(key, value)
        self.end_headers()
        return body

    def log_message(self, *arguments):
        pass


def _etag(body):
    return hashlib.sha1(body).hexdigest()


@pytest.fixture
def hub(tiny_checkpoint, tmp_path):
    good = shutil.copytree(tiny_checkpoint(), tmp_path / "repos" / "good")
    (good / "README.md").write_text("---\ntags: [x]\nlicense: mit\n---\n# A model\n")
    for unneeded in ("pytorch_model.bin", "tf_model.h5", "training_args.bin"):
        (good / unneeded).write_text("not needed")
    odd = shutil.copytree(good, tmp_path / "repos" / "odd")
    tiny.edit_json(odd / "config.json", hidden_act="mish")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.root, server.asked = tmp_path / "repos", set()
        server.commit, server.busy = COMMIT, False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def environment_for(hub):
    return {
        **{key: value for key, value in os.environ.items() if not key.startswith("HF_")},
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HOME": str(hub.root.parent / "home"),
        "NO_PROXY": "127.0.0.1",
    }


def load(hub, *names):
    done = python(LOAD, *names, env=environment_for(hub))
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_downloads_fetch_only_what_is_needed_and_explain_failures(hub):
    good, odd, revision, missing, gated, invalid = load(
        hub, "us/good@v2", "us/odd", "us/good@v9", "us/missing", "us/gated", "./no/such/folder"
    )
    assert (good["source"], good["revision"], good["licence"]) == ("us/good", COMMIT, "mit")
    assert "mish" in odd
    small = {"README.md", "config.json", "vocab.txt", "tokenizer_config.json"}
    assert {path for path in hub.asked if path.split("/")[1] not in small} == {
        "good/model.safetensors"
    }
    assert "no such revision" in revision
    assert "Check the name" in missing
    assert "gated" in gated
    assert "no such file or folder" in invalid

    hub.shutdown()
    hub.server_close()
    cached, unreachable = load(hub, "us/good@v2", "us/other")
    assert cached == good
    assert "Check the network" in unreachable


def test_parts_in_other_places_are_fetched_and_unused_weights_are_named(hub):
    adapter, old, results = (hub.root / name for name in ("adapter", "old", "results"))
    shutil.copytree(hub.root / "good", adapter)  # on the Hub, transformers passes over these
    settings = {"peft_type": "LORA", "base_model_name_or_path": "us/good", "revision": "v2"}
    (adapter / "adapter_config.json").write_text(json.dumps(settings))
    factors = {"lora_A": np.ones((1, 32), np.float32), "lora_B": np.ones((32, 1), np.float32)}
    tensors = {f"bert.pooler.dense.{name}.weight": factor for name, factor in factors.items()}
    save_file(tensors, adapter / "adapter_model.safetensors")
    shutil.copytree(hub.root / "good", old / "0_Transformer")
    modules = [{"type": "sentence_transformers.models.Transformer", "path": "0_Transformer"}]
    (old / "modules.json").write_text(json.dumps(modules))
    (old / "sparse_linear.pt").write_text("not needed")
    shutil.copytree(hub.root / "good", results / "checkpoint-500")
    (results / "README.md").touch()

    merged, inner, listed = load(hub, "us/adapter", "us/old", "us/results")

    assert (merged["base"], merged["base_revision"]) == ("us/good", COMMIT)
    assert inner["notes"] == ["These weight files of us/old were ignored: ['sparse_linear.pt']."]
    assert "holds checkpoint-500" in listed
    assert {path for path in hub.asked if path.endswith(("safetensors", ".pt", ".bin"))} == {
        "adapter/adapter_model.safetensors",
        "good/model.safetensors",
        "old/0_Transformer/model.safetensors",
    }


@pytest.mark.slow  # the Hub's client waits between its tries
def test_a_file_that_the_cache_passed_over_is_not_taken_as_absent(hub, tiny_checkpoint):
    for name in ("plain", "pooled"):
        shutil.copytree(tiny_checkpoint("bert", "bare"), hub.root / name)
    tiny.save_sentence_modules(hub.root / "pooled", normalize=True)
    as_transformers = """
from huggingface_hub import hf_hub_download
for name in ("us/pooled", "us/good"):
    for file in ("config.json", "model.safetensors", "vocab.txt", "tokenizer_config.json"):
        hf_hub_download(name, file)
"""
    python(as_transformers, env=environment_for(hub))
    (plain,) = load(hub, "us/plain")

    hub.busy = True
    pooled, classifier, still_plain = load(hub, "us/pooled", "us/good", "us/plain")
    assert "Cannot get modules.json of us/pooled" in pooled
    assert classifier["revision"] == COMMIT
    assert still_plain == plain


@pytest.mark.slow
def test_a_hub_name_is_converted_again_when_it_changes_and_serves_offline(hub):
    def run():
        code = "import sys; from edgebert.cli import main; sys.exit(main())"
        done = python(code, "run", "us/good", "Loved it.", env=environment_for(hub))
        return done.stdout.startswith("new"), "Converting" in done.stderr

    assert run() == (False, True)
    tiny.edit_json(hub.root / "good/config.json", id2label={at: f"new{at}" for at in range(3)})
    hub.commit = "abcde" * 8
    assert [run(), run()] == [(True, True), (True, False)]
    hub.shutdown()
    hub.server_close()
    assert run() == (True, False)
    shutil.rmtree(hub.root.parent / "home")
    assert run() == (True, False)
