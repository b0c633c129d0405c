"""What a column's name says of its cells, which have no sentence around them to say it."""

import re

from edgebert_converters.data.columns import normalize

PERSON, AMOUNT = "person", "amount"
# These match a whole name, in the form that `normalize` gives.
_FIELDS = {
    PERSON: r"(?:first|last|full|given|family|middle|maiden|nick|sur|fore|user|display|contact"
    r"|customer|client|patient|employee)?name|author",
    "SECRET": r"\w*(?:password|passwd|secret|apikey|accesstoken|refreshtoken)|pwd|pin|cvv|cvc|otp",
    "EMAIL": r"\w*email(?:address)?",
    "IP": r"ip(?:address)?",
    "PHONE": r"\w*(?:phone|mobile|fax)(?:number|no)?|tel",
    "ADDRESS": r"(?:home|street|billing|shipping|postal)?(?:address(?:line)?\d?|street)"
    r"|\w*(?:zip|zipcode|postcode|postalcode)",
    "DATE": r"dob|dateofbirth|birthdate|birthday",
    AMOUNT: r"\w*(?:salary|wage|income|price|amount|cost|total|balance|revenue|budget)\w{0,3}",
}
# Other names that show a row to be a header.
_HEADINGS = re.compile(
    r"(?i:(?:\w+[ _])?id|city|country|company|date|age|notes?|status|ssn|iban|card)|[a-z]+I[dD]"
)


def field_type(name: object) -> str | None:
    plain = normalize(name)[-40:]
    return next((kind for kind, names in _FIELDS.items() if re.fullmatch(names, plain)), None)


def is_heading(cell: object) -> bool:
    return bool(field_type(cell) or _HEADINGS.fullmatch(str(cell).strip()))
