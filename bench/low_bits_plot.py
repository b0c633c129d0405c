"""Size against distance from the float model, for each precision and for other tools."""

from matplotlib import rc_context
from matplotlib.figure import Figure

_PANELS = {
    "sst2": ("DistilBERT SST-2", "Error of the logits", lambda one: one["error"]),
    "minilm": ("MiniLM embedder", "1 less the cosine", lambda one: 1 - one["cosine"]),
}
_MARKERS = "s^vDPX*h"


def draw(results, path):
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, (key, (title, label, distance)) in zip(
        figure.subplots(1, 2), _PANELS.items(), strict=True
    ):
        points = {name: (one["MB"], distance(one)) for name, one in results[key].items()}
        ours = sorted(name for name in points if name.startswith("int") and "," not in name)
        built_in = [points.get(f"{name}, built-in texts", points[name]) for name in ours]
        axes.plot(*zip(*map(points.get, ours), strict=True), "o-", label="edgebert, with --data")
        axes.plot(
            *zip(*built_in, strict=True), ".--", color="tab:blue", label="edgebert, built-in texts"
        )
        for name in ours:
            axes.annotate(
                name, points[name], (-8, -4), textcoords="offset points", ha="right", va="top"
            )
        tools = [name for name in points if not name.startswith(("int", "fp32"))]
        for marker, name in zip(_MARKERS, tools, strict=False):
            axes.plot(*points[name], marker, color="tab:gray", label=name)
        axes.set(title=title, xlabel="File, MB", ylabel=f"{label} (lower is better)", yscale="log")
        axes.margins(0.15)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "low bits"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
