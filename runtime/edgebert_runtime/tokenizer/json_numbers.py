"""Fractions in tokenizer.json, read the way `tokenizers` reads them.

Its JSON parser divides the rounded digits by a power of ten, which misses the nearest float for
a quarter of ALBERT's scores. That last bit decides ties, as in how to cut "3333333333".
"""

_MOST_DIGITS = 2**64 - 1


def parse_fraction(text: str) -> float:
    mantissa, _, exponent = text.lower().partition("e")
    whole, _, fraction = mantissa.lstrip("-").partition(".")
    digits, power = int(whole + fraction), int(exponent or 0) - len(fraction)
    if abs(power) > 308:
        return float(text)
    while digits > _MOST_DIGITS:
        digits, power = digits // 10, power + 1
    scale = float(f"1e{abs(power)}")
    value = float(digits) * scale if power >= 0 else float(digits) / scale
    return -value if text.startswith("-") else value


def format_fraction(value: float) -> str:
    """Digits that `parse_fraction` reads as the value, or else as its neighbour."""
    shortest = repr(value)
    if parse_fraction(shortest) == value:
        return shortest
    longer = (f"{value:.{places}e}" for places in range(15, 20))
    return next((text for text in longer if parse_fraction(text) == value), shortest)
