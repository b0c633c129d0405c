"""The desktop example, in a real window on a virtual screen."""

import json
import shutil
import subprocess
import sys

import edgebert
from emulators import ROOT, output_of
from resources import unavailable

TEXT = "🙂🙂 Ada loves\nthe 🙂 old Paris."
TYPE_AND_READ = """
import json, runpy, sys, tkinter, edgebert
example, sentiment, ner, text = sys.argv[1:]
window = tkinter.Tk()
app = runpy.run_path(example)["Highlighter"](window, edgebert.load(sentiment), edgebert.load(ner))
for character in text:
    app.editor.insert("end", character)
    window.update()
while app.job:
    window.update()
ranges = [iter(app.editor.tag_ranges(label)) for label in app.colours]
marked = [app.editor.get(start, end) for ends in ranges for start, end in zip(ends, ends)]
print(json.dumps([app.verdict["text"], marked]))
"""


def test_typed_text_gets_its_entities_marked(tiny_file):
    if not shutil.which("Xvfb"):
        unavailable("needs Xvfb")
    models = tiny_file(), tiny_file("bert", "tagging")
    command = [sys.executable, "-c", TYPE_AND_READ, ROOT / "examples/highlighter.py", *models, TEXT]
    with subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, text=True) as screen:
        try:
            printed = output_of(command, DISPLAY=f":{screen.stdout.readline().strip()}")
        finally:
            screen.terminate()
    verdict, marked = json.loads(printed)
    assert verdict.lower().startswith(edgebert.load(models[0])(TEXT).label)
    entities = edgebert.load(models[1])(TEXT)
    assert len(entities) > 2
    assert sorted(marked) == sorted(entity.text for entity in entities)
