import os

import pytest
from reading import texts

from edgebert._data import data_files
from edgebert_converters.data import ReadOptions, read_examples
from edgebert_runtime.errors import InputError

pytestmark = pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
both_layouts = pytest.mark.parametrize("kind", [None, "document"])


@pytest.fixture
def folder(tmp_path):
    for name in ("data/neg", "elsewhere"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "1.txt").write_text(name)
    (tmp_path / "data/pos").symlink_to(tmp_path / "elsewhere")
    return tmp_path / "data"


def read(folder, kind):
    return texts(read_examples(folder, ReadOptions(input_format=kind)))


@both_layouts
def test_a_linked_subfolder_is_read(folder, kind):
    assert read(folder, kind) == ["data/neg", "elsewhere"]
    assert folder / "pos/1.txt" in data_files(folder)


@both_layouts
@pytest.mark.parametrize("target", ["..", "missing"])
def test_a_link_that_loops_or_is_broken_is_named(folder, kind, target):
    (folder / "neg/link").symlink_to(target)
    with pytest.raises(InputError, match="neg/link"):
        read(folder, kind)


@both_layouts
def test_an_unreadable_subfolder_is_named(folder, kind, monkeypatch):
    def listdir(path, real=os.listdir):  # permissions would not hold for root
        if path.name == "neg":
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "listdir", listdir)
    with pytest.raises(InputError, match="neg' cannot be read: Permission denied"):
        read(folder, kind)


def test_files_without_a_label_are_named(folder, caplog):
    (folder / "README").write_text("About")
    assert read(folder, None) == ["data/neg", "elsewhere"]
    assert "left out: 'README'" in caplog.text
