"""A small editor that highlights entities and shows sentiment as you type.

    python examples/highlighter.py sentiment.ebert ner.ebert

With no arguments, it looks for those two files beside itself, where a frozen app keeps them.
"""

import sys
import tkinter as tk
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tkinter import messagebox

import edgebert

COLOURS = ("#ffd9a8", "#c5e3ff", "#d3f0c8", "#f0d0f5", "#fff3a8", "#ffd0d0")
POLL_MS = 30


class Highlighter:
    def __init__(self, window, classify, tag):
        self.window, self.classify = window, classify
        self.tag = tag.incremental()  # which runs only the sentences that changed
        # The models release the GIL, so one worker keeps typing smooth.
        self.worker = ThreadPoolExecutor(max_workers=1)
        self.job = None
        self.analysed = ""
        self.colours = {}

        bar = tk.Frame(window, padx=12, pady=8)
        bar.pack(side="bottom", fill="x")
        self.verdict = tk.Label(bar, text="Start typing.", font=("Helvetica", 12, "bold"))
        self.verdict.pack(side="left")
        self.legend = tk.Frame(bar)
        self.legend.pack(side="right")
        self.editor = tk.Text(window, width=58, height=7, wrap="word", font=("Helvetica", 14))
        self.editor.configure(padx=12, pady=10, spacing2=6, borderwidth=0, highlightthickness=0)
        self.editor.pack(fill="both", expand=True)
        self.editor.bind("<<Modified>>", self.on_edit)
        self.editor.focus_set()

    def on_edit(self, _event=None):
        self.editor.edit_modified(False)
        text = self.text()
        if self.job is None and text != self.analysed:  # otherwise `collect` comes back here
            self.analysed = text
            self.job = self.worker.submit(
                lambda: (self.classify(text, windows=True), self.tag(text))
            )
            self.collect()

    def collect(self):
        if not self.job.done():
            self.window.after(POLL_MS, self.collect)
            return
        job, self.job = self.job, None
        try:
            if self.text().startswith(self.analysed):  # or the offsets would be stale
                self.show(*job.result())
        except edgebert.EdgeBertError as error:
            self.verdict.configure(text=str(error))
        self.on_edit()

    def show(self, sentiment, entities):
        verdict = f"{sentiment.label.capitalize()}, {sentiment.score:.0%}"
        self.verdict.configure(text=verdict if self.analysed.strip() else "Start typing.")
        for label in self.colours:
            self.editor.tag_remove(label, "1.0", "end")
        for entity in entities:
            if entity.label not in self.colours:
                self.add_label(entity.label)
            self.editor.tag_add(entity.label, self.index(entity.start), self.index(entity.end))

    def index(self, position):
        """Tk's "line.column". Tk measures the column itself, as its versions count emoji apart."""
        *lines, last = self.analysed[:position].split("\n")
        return f"{len(lines) + 1}.{self.window.tk.call('string', 'length', last)}"

    def add_label(self, label):
        colour = self.colours[label] = COLOURS[len(self.colours) % len(COLOURS)]
        self.editor.tag_configure(label, background=colour)
        tk.Label(self.legend, text=label, background=colour, padx=6).pack(side="left", padx=3)

    def text(self):
        return self.editor.get("1.0", "end-1c")


def main():
    here = Path(__file__).parent
    sentiment, ner = sys.argv[1:] or (here / "sentiment.ebert", here / "ner.ebert")
    window = tk.Tk()
    window.title("Highlighter")
    try:
        with edgebert.Classifier(sentiment) as classify, edgebert.Tagger(ner) as tag:
            Highlighter(window, classify, tag)
            window.mainloop()
    except edgebert.EdgeBertError as error:
        messagebox.showerror("Highlighter", str(error))


if __name__ == "__main__":
    main()
