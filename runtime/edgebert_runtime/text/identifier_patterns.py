"""What identifiers look like. The patterns read a text's shape, and ignore case.

A pattern's group `value`, if it has one, is the part to hide. Every repeat is bounded, or is
possessive and can start only once in a run, so that time stays linear.
"""

import re
from collections.abc import Iterator

from edgebert_runtime.text.shapes import MARK, SYMBOL, UNSPACED


def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.VERBOSE | re.ASCII | re.IGNORECASE)


def places(form: re.Pattern[str], shape: str) -> Iterator[tuple[int, int]]:
    return (found.span(form.groupindex.get("value", 0)) for found in form.finditer(shape))


def any_of(words: str) -> str:
    """Longer words come first. An underscore stands for a space, a hyphen or nothing, too."""
    longest_first = sorted(words.split(), key=len, reverse=True)
    return f"(?:{'|'.join(longest_first).replace('_', '[ _-]?')})"


# These need no path after them. Those that also end files' names, such as py and md, are left out.
_DOMAINS = any_of(
    """
    com org net edu gov mil int info biz io dev app xyz online site example eu uk de fr es nl ch se
    dk fi pt cz sk hu ro gr ru ua tr ie ca au nz jp cn kr br mx ar za
    si hr ee lv lt pl sg hk tw il tn
    """
)
# These are words too, so with a capital they start a sentence whose stop lacks its space.
_WORD_DOMAINS = f"(?-i:{any_of('at be co in is it me no tv us')})"
_MONTH = any_of(
    """
    jan feb mar apr may jun jul aug sep sept oct nov dec january february march april june july
    august september october november december januar februar mzrz mai juni juli oktober dezember
    janvier fzvrier mars avril juin juillet aozt septembre octobre novembre dzcembre enero febrero
    marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
    """
)
_PASSWORD = any_of("password passwd passcode pass_phrase passwort pwd pw")
_ALWAYS_SECRET = any_of("secret token api_key secret_key access_key private_key user_name")
_KEY = any_of("secret token key api_key bearer pass authorization")
_CODE = any_of("pin cvv cvv2 cvc csc otp passcode")
_EXPIRY = any_of("exp expiry expires expiration valid_thru")
_DOCUMENT = any_of("licence license passport account policy member customer patient id plate")
_CODE_OF = any_of("security verification access door gate login confirmation auth 2fa your")
# What follows "the password is" where no password does.
_NO_PASSWORD = any_of(
    """
    a an the my your not no too still now also in on at that this what being wrong incorrect
    invalid correct required expired missing empty weak strong changed reset stored sent saved
    """
)
_CURRENCY = any_of("usd eur gbp chf jpy cny inr cad aud dkk pln")
_MONEY = any_of("dollars euros pounds yen yuan rupees francs bucks kr")
_PAY = any_of("salary salaries wage income price priced cost costs earns earned budget revenue")

_HOST = rf"[a-z0-9][a-z0-9{MARK}-]{{0,62}}+"
_IN_URL = rf"[^\s<>\"`|\\()\[\]{{}}{UNSPACED}{SYMBOL}]"
_URL_REST = rf"(?>[.,;:!?'*]{{0,8}}+(?:{_IN_URL}|\({_IN_URL}{{0,64}}+\)|\[\w{{0,32}}+\]))*+"
_BYTE = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"
_DAY, _YEAR = r"(?:3[01]|[0-2]?\d)", r"(?:1[89]|20)\d\d"
_NTH_DAY = rf"{_DAY}(?:st|nd|rd|th|er)?"
_WORD_START = r"(?<![a-z0-9])"
_ASSIGNED = r"""["']?[ ]{0,3}(?::=|=>|[:=])[ ]{0,3}"""
_QUOTED = r"""(?<=")[^"\n]{1,200}+(?=")|(?<=')[^'\n]{1,200}+(?=')"""
_UNQUOTED = r"""(?<!["'])(?>[.,;]{0,8}+[^\s.,;"])++"""
_NO_PLAIN_WORD = r"(?=\S{0,40}?(?:\d|[a-z][!@#$%^&*_+][^\s*_]|(?-i:[a-z][A-Z])))"

# Each type with its patterns. Of two matches of one length, the earlier one names the stretch.
PATTERNS: list[tuple[str, re.Pattern[str]]] = [
    (label, pattern(source))
    for label, source in [
        ("SECRET", r"-----BEGIN[ A-Z]{1,40}+-----[\sa-z0-9+/=]*+(?:-----END[ A-Z]{1,40}+-----)?"),
        ("URL", rf"{_WORD_START}(?:[a-z][a-z0-9+]{{1,15}}+://|www\.){_IN_URL}{_URL_REST}"),
        (
            "EMAIL",
            rf"""{_WORD_START}\w[\w.+%'{MARK}-]{{0,63}}+(?>[ ]dot[ ]\w{{1,30}}+){{0,3}}+
            (?: @(?:(?=[a-z])|(?={_HOST}\.[a-z])) | [ ]?[(\[]at[)\]][ ]?
              | [ ](?:at|@)[ ](?={_HOST}(?:[ ]dot[ ]|(?<=mail)\.){_DOMAINS}\b) )
            {_HOST}(?>(?:\.|[ ]dot[ ]|[ ]?[(\[]dot[)\]][ ]?){_HOST}){{0,8}}+""",
        ),
        (
            "URL",
            rf"""(?<![\w@-])(?:{_HOST}\.){{1,8}}
            (?:(?:{_DOMAINS}|{_WORD_DOMAINS})(?![\w(-])(?:\.[a-z]{{2}}\b)? | [a-z]{{2}}(?=/\w))
            (?::\d{{2,5}}+)?(?:/{_URL_REST})?""",
        ),
        (
            "SECRET",
            rf"""(?<![a-z]){_PASSWORD}
            (?:{_ASSIGNED} | (?:[ ]for(?:[ ]\S{{1,30}}+){{1,3}}?)?[ ](?:is|was):?[ ]
                             (?!{_NO_PASSWORD}(?![^\s.,!?]))
              | (?:[ ]to|[ ]-)?[ ](?:{_NO_PLAIN_WORD}|(?=["'])) )
            ["']?(?P<value>{_QUOTED}|{_UNQUOTED})""",
        ),
        ("SECRET", rf"""{_ALWAYS_SECRET}{_ASSIGNED}["']?(?P<value>{_QUOTED}|{_UNQUOTED})"""),
        (
            "SECRET",
            rf"""(?<![a-z]){_KEY}(?:{_ASSIGNED}|[ ]is[ ]|[ ])(?:basic[ ]|bearer[ ])?["']?
            {_NO_PLAIN_WORD}(?=\S{{6}})(?P<value>{_QUOTED}|{_UNQUOTED})""",
        ),
        (
            "SECRET",
            rf"""(?<![a-z])(?:{_CODE}|{_CODE_OF}[ _]code)(?:[ _](?:code|number|date))?\.?
            (?:{_ASSIGNED}|[ ]is[ ]|[ ]\#?)["']?
            (?P<value>\d{{3,8}}+)(?![\w%]|[ ./-]\d)""",
        ),
        ("SECRET", rf"\b{_EXPIRY}\.?(?:[ ]date)?:?[ ](?P<value>\d\d?/\d\d(?:\d\d)?)(?![\d/])"),
        (
            "IBAN",
            rf"""{_WORD_START}[a-z]{{2}}\d\d
            (?: [a-z0-9]{{11,30}}+
              | [ -][a-z0-9]{{4}}(?>[ -](?=[a-z]{{0,3}}\d)[a-z0-9]{{4}}){{2,7}}+(?:[ -]\d{{1,3}}\b)?
            )(?![a-z0-9])""",
        ),
        (
            # A number that its field's name shows to be an identifier, however short.
            "NUMBER",
            rf"""\b(?: {_DOCUMENT}[ ](?:number|no\.?|\#)(?:{_ASSIGNED}|[ ]is[ ]|[ ]?)
                     | ending[ ]in[ ] )
            (?=[a-z-]{{0,8}}\d)(?!{_YEAR}\b)
            (?P<value>[a-z0-9-]{{4,12}}+)(?![\w:]|[ ./(]{{1,2}}\d)""",
        ),
        ("IP", rf"(?<![\w.])(?<!version[ ]){_BYTE}(?:\.{_BYTE}){{3}}(?!\w|\.\d)"),
        (
            "IP",
            r"""(?<![\w:])(?=[a-f:]{0,39}+\d)(?=[0-9a-f:]{0,39}?::|(?:[0-9a-f]{1,4}+:){5})
            (?:[0-9a-f]{1,4}+|:(?=:))(?>::?[0-9a-f]{1,4}+|(?<=:):[0-9a-f]{1,4}+){1,7}+(?!\w)""",
        ),
        (
            "DATE",
            rf"""{_WORD_START}(?<!\d[./-])
            (?: {_YEAR}(?:-{_DAY}-|/{_DAY}/|\.{_DAY}\.){_DAY}
              | {_DAY}(?:-{_DAY}-|/{_DAY}/)(?:{_YEAR}|\d\d)
              | {_DAY}\.[ ]?{_DAY}\.[ ]?{_YEAR} | [0-3]\d\.[01]\d\.\d\d
              | {_NTH_DAY}\.?(?:[ ]of|[ ]de)?[ /-]?{_MONTH}\.?,?(?:[ ]de)?[ /-]?{_YEAR}
              | {_DAY}[/-]{_MONTH}[/-]\d\d
              | {_MONTH}\.?[ ](?:the[ ])?{_NTH_DAY},?[ ]{_YEAR}
            )(?![./-]?\d)""",
        ),
        (
            # A key: a long run in which digits stand among letters, or a very long one.
            "SECRET",
            r"""(?<![\w+-])(?=[\w+/.-]{0,60}?(?:[a-z]\d{1,12}+[a-z]|[a-z0-9]{32}))
            (?=[\w+/.-]{0,60}?[a-z0-9]{12})(?=[\w+/.=-]{20})[\w+-](?>\.?[\w+/-])*+={0,2}""",
        ),
    ]
]

# Groups of digits, which may have letters among them: "+44 (0)20 7946-0958", "INV-2024-001".
_GROUP = r"(?:[a-z]{1,12}+(?=\d))?\d[a-z0-9]*+"
NUMBER = pattern(
    rf"""{_WORD_START}(?:\+[ ]?|\((?=\+?\d{{1,5}}+\))\+?|(?-i:[A-Z]{{1,4}}-))?{_GROUP}
    (?> (?: [./_-]{_GROUP} | ,\d{{3}}\b
          | (?<=\d)(?:[ ]?\(|\)[ .-]?|[ ][/-][ ]|[ ]|[ ](?:x|ext\.?)[ ]?)\d++(?:x\d++)?(?![a-z%])
        )(?!:\d\d) )*+"""
)
_GROUPED = r"\d{1,3}(?:,\d{3}){1,3}(?:\.\d\d?)?[a-z]{0,2}"
_DECIMAL = r"\d{1,7}\.\d\d?[a-z]{0,2}"
_TO = "[ ]?-[ ]?"
# A whole NUMBER that identifies nobody.
PLAIN_NUMBER = pattern(
    rf"""
    {_GROUPED}(?:{_TO}{_GROUPED})? | [1-9]\d{{0,2}}[ ]?000 | \d{{1,3}}\.\d{{3}}(?:\.000)?  # amounts
  | {_DECIMAL}(?>(?:{_TO}|[ ]){_DECIMAL})*+ | \d\.\d{{1,17}}(?:e-?\d\d?)?
  | v\d{{1,4}}(?:\.\d{{1,5}}){{1,3}}  # versions
  | (?:\d\d?|20\d\d)\.\d\d?\.\d{{1,5}}(?:-?[a-z]{{1,5}}\.?\d?)?
  | {_YEAR}(?>(?:{_TO}|[ /]){_YEAR})++ | {_YEAR}[ /-]\d\d? | \d\d?[ /-]{_YEAR}  # years
  | \d{{1,3}}{_TO}\d{{1,2}} | \d{{1,2}}{_TO}\d{{1,3}} | \d\d?00{_TO}\d\d?00  # ranges
  | \d{{1,3}}k-\d{{1,3}}k | \d{{3,4}}x\d{{3,4}} | \d{{1,4}}[ ]\d | \d[ ]\d{{1,4}}
    """
)
# What stands before or after an amount of money or a version.
BEFORE_AMOUNT = pattern(
    rf"""(?:\$|\b{_CURRENCY}|\b(?:version|{_PAY})(?:[ ](?:is|of|was|at))?["']?[:=]?)[ ]?["']?\Z"""
)
AFTER_AMOUNT = pattern(
    rf"(?:,\d\d)?[ ]?(?:\$(?!\d)|%|(?:{_CURRENCY}|{_MONEY}|(?:per|a)[ ](?:year|annum|month))\b)"
)
# Cents, or the dash of a range.
BETWEEN_AMOUNTS = pattern(r"\.\d\d?\b|[ ]?-[ ]?(?=\d{5})")
# Written as phone numbers are, and not as the US writes a social security number or a postcode.
PHONE_FORM = pattern(
    r"""(?!\d{3}[ -]\d\d[ -]\d{4}\Z | \d{5}-\d{4}\Z | \d++\.\d++\Z)
    (?:[+(0]|\d{1,5}[ .-])[\d ()./+-]++(?:(?:x|ext).*)?"""
)

# The part of an e-mail address before the @.
MAILBOX = pattern(rf"{_WORD_START}\w[\w.+'{MARK}-]{{0,63}}+(?=@{_HOST}\.[a-z])")

_FIELD = any_of(
    """
    hi hello hey dear thanks thank_you thx cheers regards sincerely ok okay yeah pls fyi asap
    cvv cvc iban bic ssn dob pin otp url ip id tel phone mobile fax e_mail email subject cc bcc fw
    fwd re password username salary card account passport invoice order
    """
)
_CLOSING = any_of("best kind warm love yours all_the_best")
_TAG = any_of("a b i p u br em h1 h2 h3 h4 li ol ul td th tr div img span body html strong table")
# What a tagger takes for a name at a low threshold, and a reader needs: greetings, the names of
# fields, and markup.
NO_NAME = pattern(
    rf"""
    (?<![\w'-])(?:{_FIELD}|{_CURRENCY})(?![\w'{MARK}-])
  | (?<![^\r\n]){_CLOSING}(?=[,!][ ]{{0,3}}(?![^\r\n])) | \b{_CLOSING}[ ](?:regards|wishes)
  | </\w{{1,20}}+> | <{_TAG}(?=[ />]) | [<>|\t] | ["'][:,}}\]]
    """
)
