"""SST-2 accuracy against latency: students of 2 to 6 layers, their teacher, and model2vec.

It needs `pip install "model2vec[distill]"`, which brings an older transformers. That fails to
import beside the `kernels` package which comes with it, so then `pip uninstall kernels`.
"""

import argparse

import edgebert
from bench import students
from bench.common import MODELS, ROOT, converted
from edgebert_converters.tasks import evaluate

SHAPES = {
    **{f"{layers} layers": ("--layers", layers) for layers in (2, 3, 4, 6)},
    "6 layers, half as wide": ("--heads", 6, "--feed-forward-size", 768),
}
_LABEL_PLACES = {
    "3 layers": ((-7, -2), "right"),
    "4 layers": ((5, 4), "left"),
    "6 layers, half as wide": ((-5, 5), "right"),
    "teacher, int8": ((-5, 5), "right"),
    "teacher, float": ((0, 8), "center"),
}


def static_classifier(examples):
    """Logistic regression on model2vec's sentence vectors, made from the students' own start."""
    from model2vec.distill import distill
    from sklearn.linear_model import LogisticRegression

    model = distill(students.MINILM, pca_dims=256, device="cpu")
    vectors = model.encode([example.text for example in examples], use_multiprocessing=False)
    fitted = LogisticRegression(C=10, max_iter=1000).fit(vectors, [int(e.label) for e in examples])
    # scikit-learn's own predict would take longer to check its input than model2vec takes to run.
    weights, bias = fitted.coef_[0], fitted.intercept_[0]
    return lambda text, pair=None: (model.encode([text])[0] @ weights + bias).repeat(2) * [0, 1]


def shaped(flags, minutes):
    name = "sst2" + "-".join(map(str, flags)).replace("--", "-")
    return students.trained(name, (*students.SST2, *flags), minutes)[0]


def measure_points(minutes):
    """Name -> (milliseconds, accuracy), all timed in one run."""
    _, _, training, test, _ = students.SST2
    examples = students.examples_of(test)
    runners = {
        "model2vec": static_classifier(students.examples_of(training)),
        "teacher, float": students.float_runner(MODELS["sst2"]),
    }
    accuracy = {name: students.float_accuracy(run, examples) for name, run in runners.items()}

    files = {"teacher, int8": converted("sst2")}
    for name, flags in SHAPES.items():
        files[name] = shaped(flags, minutes)
    for name, file in files.items():
        runners[name] = edgebert.load(file, threads=1)
        accuracy[name] = evaluate(runners[name], examples)["accuracy"]
    times = students.median_milliseconds(runners, examples)
    return {name: (times[name], accuracy[name]) for name in runners}


def draw(points, minutes, path):
    from matplotlib.figure import Figure
    from matplotlib.ticker import ScalarFormatter

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    ours = [point for name, point in points.items() if name.endswith("layers")]
    axes.plot([time for time, _ in ours], [100 * share for _, share in ours], color="tab:blue")
    for name, (time, share) in points.items():
        axes.plot(time, 100 * share, "o", color="tab:blue" if name.endswith("layers") else "gray")
        offset, side = _LABEL_PLACES.get(name, ((5, -12), "left"))
        axes.annotate(name, (time, 100 * share), offset, textcoords="offset points", ha=side)
        print(f"{name}: {time:.2f} ms, accuracy {100 * share:.1f}")
    axes.set(
        xscale="log",
        xlabel="median milliseconds for one text, on one thread",
        ylabel="SST-2 dev accuracy, %",
        title=f"Students distilled for {minutes:g} minutes each",
    )
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.margins(0.15)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=6, help="for each student")
    minutes = parser.parse_args().minutes
    draw(measure_points(minutes), minutes, ROOT / "docs/images/students.svg")


if __name__ == "__main__":
    main()
