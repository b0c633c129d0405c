"""One bar for each race: how many times as fast as the fastest peer edgebert is."""

from matplotlib import rc_context
from matplotlib.figure import Figure


def draw(leads, path):
    models, cases = (list(dict.fromkeys(column)) for column in zip(*leads, strict=True))
    figure = Figure(figsize=(10, 2.9), layout="constrained")
    panels = figure.subplots(1, len(cases), sharex=True, sharey=True, squeeze=False)[0]
    for axes, case in zip(panels, cases, strict=True):
        shown = {model: leads[model, case] for model in models if (model, case) in leads}
        colours = ["tab:blue" if lead >= 1 else "tab:orange" for lead in shown.values()]
        bars = axes.barh(list(shown), list(shown.values()), color=colours)
        axes.bar_label(bars, fmt="%.2f", label_type="center", color="white")
        axes.axvline(1, color="black", linewidth=1, zorder=0)
        axes.set_title(case.capitalize(), fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.supxlabel("Speed, with the fastest peer in each case as 1", fontsize="medium")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "speed"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
