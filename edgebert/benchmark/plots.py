"""Line and bar plots as inline SVG. They are drawn at a phone's width, and styled by page.css."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from edgebert.benchmark.markup import Markup, element
from edgebert.benchmark.results import Estimate
from edgebert.benchmark.tables import figure

_WIDTH, _HEIGHT = 380, 250
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 366, 10, 208
_INSET = 14  # keeps the first and the last point off the frame
_LABEL_ROOM = 26
_MOST_TICKS = 7
_BAR_ROW, _BAR_HEIGHT = 38, 12


class Line(NamedTuple):
    name: str
    style: str
    points: Sequence[tuple[int, Estimate]]


class Bar(NamedTuple):
    name: str
    style: str
    value: Estimate


class _Scale(NamedTuple):
    """Maps low..high to start..end, and holds what lies beyond at the edge."""

    low: float
    high: float
    start: float
    end: float
    logarithmic: bool = False

    def __call__(self, value: float) -> float:
        bend = math.log if self.logarithmic else float
        low, high, at = map(bend, (self.low, self.high, min(max(value, self.low), self.high)))
        share = (at - low) / (high - low) if high > low else 0.5
        return self.start + share * (self.end - self.start)


def line_plot(title: str, x_label: str, lines: Sequence[Line], *, logarithmic: bool) -> Markup:
    """The x axis is always logarithmic. The y axis is too, or else it starts at zero."""
    xs = sorted({x for line in lines for x, _ in line.points})
    ys = [y.value for line in lines for _, y in line.points]
    ticks = _log_ticks(min(ys), max(ys)) if logarithmic else _linear_ticks(max(ys))
    x_scale = _Scale(xs[0], xs[-1], _LEFT + _INSET, _RIGHT - _INSET, logarithmic=True)
    y_scale = _Scale(ticks[0], ticks[-1], _BOTTOM, _TOP, logarithmic)
    caption = element("text", x_label, x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 5, class_="middle")
    drawn = (_line(line, x_scale, y_scale) for line in lines)
    return _plot(title, _HEIGHT, *_y_axis(ticks, y_scale), *_x_axis(xs, x_scale), caption, *drawn)


def bar_plot(title: str, bars: Sequence[Bar]) -> Markup:
    scale = _Scale(0, 1.1 * max(bar.value.value for bar in bars), 0, _WIDTH)
    drawn = (_bar(bar, row * _BAR_ROW, scale) for row, bar in enumerate(bars))
    return _plot(title, len(bars) * _BAR_ROW, *drawn)


def swatch(style: str) -> Markup:
    stroke = element("path", d="M0 6H30", class_="line")
    return element("svg", stroke, viewBox="0 0 30 12", class_=f"swatch {style}", aria_hidden="true")


def _plot(title: str, height: int, *parts: Markup) -> Markup:
    drawing = element("svg", *parts, viewBox=f"0 0 {_WIDTH} {height}", role="img", aria_label=title)
    return element("figure", element("figcaption", title), drawing)


def _line(line: Line, x_scale: _Scale, y_scale: _Scale) -> Markup:
    corners = " ".join(f"{x_scale(x):.1f},{y_scale(y.value):.1f}" for x, y in line.points)
    parts = [element("polyline", points=corners, class_="line")]
    for x, y in line.points:
        at = x_scale(x)
        if interval := y.narrow_interval:
            low, high = (y_scale(end) for end in interval)
            parts.append(element("line", x1=at, x2=at, y1=low, y2=high, class_="interval"))
        hint = element("title", f"{line.name}, at {x}: {figure(y)}")
        parts.append(element("circle", hint, cx=at, cy=y_scale(y.value), r=3.2))
    return element("g", *parts, class_=line.style)


def _bar(bar: Bar, top: float, scale: _Scale) -> Markup:
    value, middle = bar.value, top + 19 + _BAR_HEIGHT / 2
    parts = [
        element("text", bar.name, x=0, y=top + 14),
        element("text", figure(value), x=_WIDTH, y=top + 14, class_="end strong"),
        element("rect", x=0, y=top + 19, width=scale(value.value), height=_BAR_HEIGHT, rx=2),
    ]
    if interval := value.narrow_interval:
        low, high = (scale(end) for end in interval)
        parts.append(element("line", x1=low, x2=high, y1=middle, y2=middle, class_="whisker"))
    return element("g", *parts, class_=bar.style)


def _y_axis(ticks: Sequence[float], scale: _Scale) -> Iterator[Markup]:
    for tick in ticks:
        y = scale(tick)
        yield element("line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y, class_="grid")
        yield element("text", f"{tick:,g}", x=_LEFT - 6, y=y + 4, class_="end")


def _x_axis(xs: Sequence[int], scale: _Scale) -> Iterator[Markup]:
    last = -math.inf
    for x in xs:
        if scale(x) - last >= _LABEL_ROOM:
            last = scale(x)
            yield element("text", f"{x:,}", x=last, y=_BOTTOM + 17, class_="middle")


def _linear_ticks(high: float) -> list[float]:
    rough = high / (_MOST_TICKS - 2)
    step = min(step for step in _round_numbers(rough, rough, (1, 2, 5)) if step >= rough)
    return [step * count for count in range(math.floor(high / step) + 2)]


def _log_ticks(low: float, high: float) -> list[float]:
    for digits in ((1, 2, 5), (1, 3), (1,)):
        candidates = _round_numbers(low, high, digits)
        first = max(tick for tick in candidates if tick < low)
        last = min(tick for tick in candidates if tick > high)
        ticks = [tick for tick in candidates if first <= tick <= last]
        if len(ticks) <= _MOST_TICKS:
            break
    return ticks


def _round_numbers(low: float, high: float, digits: Sequence[int]) -> list[float]:
    """Each digit times each power of ten, from below `low` to above `high`."""
    powers = range(math.floor(math.log10(low)) - 1, math.floor(math.log10(high)) + 2)
    return [digit * 10.0**power for power in powers for digit in digits]
