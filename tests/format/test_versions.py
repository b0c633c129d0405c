import json
import struct
import zlib
from dataclasses import replace
from pathlib import Path

import pytest

import tiny
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_runtime.format.modelfile import TOKENIZER, ModelFile
from edgebert_runtime.format.spec import Spec
from edgebert_runtime.format.versions import FORMAT_VERSION, oldest_version
from edgebert_runtime.tokenizer import Tokenizer

FIXTURES = Path(__file__).parents[1] / "fixtures"


def tokenizer_parts(file):
    """The header, settings and tokens, read as a reader of version 1 reads them."""
    header, body = file.members[TOKENIZER][:8], zlib.decompress(file.members[TOKENIZER][8:])
    sizes = struct.unpack_from("<4I", body)
    assert 16 + sum(sizes) == len(body)
    settings = json.loads(body[16 : 16 + sizes[0]])
    return header, settings, body[16 + sizes[0] :][: sizes[1]].decode().split(settings["separator"])


@pytest.mark.parametrize(("head", "kind"), [("single_label", "classifier"), ("tagging", "tagger")])
def test_a_plain_bert_file_has_the_form_that_the_first_release_wrote(tiny_file, head, kind):
    """That release refuses any key of the spec that it does not know."""
    old = ModelFile.read(FIXTURES / f"format1-{kind}.ebert")
    new = ModelFile.read(tiny_file("bert", head))
    assert new.manifest["format_version"] == 1
    assert new.members.keys() <= old.members.keys()
    assert new.manifest.keys() >= old.manifest.keys() - {"targets"}
    assert new.manifest["report"].keys() >= old.manifest["report"].keys()
    ours, theirs = new.manifest["spec"], old.manifest["spec"]
    assert ours.keys() == theirs.keys()
    assert ours["head"].keys() == theirs["head"].keys()
    assert ours["layers"][0].keys() == theirs["layers"][0].keys()
    (header, settings, tokens), (old_header, old_settings, _) = map(tokenizer_parts, (new, old))
    assert (header, tokens) == (old_header, tiny.vocabulary())
    assert settings.keys() >= old_settings.keys()


@pytest.mark.parametrize(
    ("spec_changes", "head_changes", "version"),
    [
        ({}, {"pooling": "max", "normalize": True}, 1),
        ({"family": "distilbert"}, {}, 1),
        ({"family": "electra"}, {}, 2),
        ({"family": "one to come"}, {}, FORMAT_VERSION),
        ({"unplaced_token": 0}, {}, 2),
        ({}, {"task": "fill-mask"}, 2),
        ({}, {"pooling": "last"}, 2),
        ({}, {"prompts": {"query": "q: "}}, 2),
        ({}, {"include_prompt": False}, 2),
        ({}, {"reranks": True}, 2),
    ],
)
def test_a_setting_raises_the_version_to_its_own(
    tiny_checkpoint, spec_changes, head_changes, version
):
    plain = load_checkpoint(str(tiny_checkpoint("bert", "bare")))
    spec = plain.network.spec
    spec = replace(spec, **spec_changes, head=tiny.head(**{"task": "embedding", **head_changes}))
    assert oldest_version(spec.to_json(), plain.tokenizer.to_bytes()) == version
    assert Spec.from_manifest(json.loads(json.dumps(spec.to_manifest()))) == spec


def test_so_does_a_tokenizer(tiny_checkpoint):
    plain = load_checkpoint(str(tiny_checkpoint()))
    composing = Tokenizer(plain.tokenizer.definition._replace(normalizers=[{"type": "NFC"}]))
    assert oldest_version(plain.network.spec.to_json(), composing.to_bytes()) == 2
