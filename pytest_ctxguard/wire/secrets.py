"""Finding and masking credentials in text.

detect-secrets 1.5 is not used: it takes 250 ms for 300 KB and 220 ms to import, and has no pattern
for Anthropic's keys. Here, literal searches find the few places that a pattern need look at.
"""

import os
import re
import string
from collections.abc import Iterator

REDACTED = "<redacted>"
_KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY")

_Span = tuple[int, int, str]


def _flags(members: str) -> bytes:
    """A `bytes.translate` table that turns these characters into `x`, and others into spaces."""
    return bytes(ord("x" if chr(byte) in members else " ") for byte in range(256))


_TOKEN_FLAGS = _flags(string.ascii_letters + string.digits + "_-+/.")
_DIGIT_FLAGS = _flags(string.digits)
_SHORTEST_TOKEN = b"x" * 16

_PROVIDERS = {
    "Anthropic API key": r"sk-ant-(?:[a-z]+\d\d-[\w-]{8,}|[\w-]{20,})",
    "OpenAI API key": r"sk-(?:(?:proj|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{20,})",
    "OpenRouter API key": r"sk-or-v1-[0-9a-f]{32,}",
    "AWS access key": r"A[KS]IA[A-Z0-9]{16}\b",
    "GitHub token": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}",
    "GitLab token": r"glpat-[\w-]{20,}",
    "Slack token": r"x(?:ox[abeprs]|app)-\d+-[A-Za-z0-9-]{10,}",
    "Slack webhook": r"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    "Stripe key": r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    "Google API key": r"AIza[\w-]{35}(?![\w-])",
    "Google OAuth credential": r"ya29\.[\w.-]{30,}[\w-]|GOCSPX-[\w-]{24,}",
    "Hugging Face token": r"hf_[A-Za-z0-9]{34,}",
    "Groq API key": r"gsk_[A-Za-z0-9]{48,}",
    "npm token": r"npm_[A-Za-z0-9]{36,}",
    "PyPI token": r"pypi-AgE[\w-]{40,}",
    "SendGrid API key": r"SG\.[\w-]{20,}\.[\w-]{40,}",
    "JSON Web Token": r"eyJ[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]{8,}",
}
_PROVIDER_KINDS = list(_PROVIDERS)
# In serialised text, a key may follow an escape that ends in a letter or a digit.
_WORD_START = r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[23][0-9A-D]))"
_PROVIDER_KEY = re.compile(
    f"(?=[sAgxhrwyGnpSe]){_WORD_START}(?:{'|'.join(f'({key})' for key in _PROVIDERS.values())})",
    re.ASCII,
)

_QUOTE = r"""(?:\\?["'`])?"""
_ASSIGNED = (
    rf"{_QUOTE}\]?\**(?:[ \t]{{0,8}}(?:=>|:=|[:=])\**"
    rf"|(?: (?:for|to|of|on)(?: [\w.@'-]{{1,40}}){{1,4}}?)?(?: is(?: now)?:?|:) )"
    rf"[ \t]{{0,8}}{_QUOTE}"
)
_TOKEN_LABEL = re.compile(
    r"(?:(?P<bearer>bearer )|authorization\W{1,6}(?:basic|token) "
    r"|(?P<bare_key>api[ _-]?key )"
    r"|(?:(?P<key>(?:api|access|secret|private|account|signing|encryption)[ _-]?key)|secret|token)"
    rf"{_ASSIGNED})\Z".encode()
)
_CURSOR = re.compile(
    rb"(?:page|next|continuation|pagination|cursor|sync|resume|idempotency|request|client|lock)"
    rb"[ _-]?token"
)
_RANDOM = re.compile(r"(?<![A-Za-z0-9+])(?=[A-Za-z+]*+\d)(?=[\d+]*+[A-Za-z])[A-Za-z0-9+]{12}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_PUBLIC_ID = re.compile(r"0x|(?:srvtoolu|toolu|msg|req|pk)_|\.{0,2}/[a-z]+/")
_DUMMY = re.compile(r"x{8}|(?<![a-z])your[_-]|placeholder|redacted", re.IGNORECASE)

_PASSWORD_VALUE = _ASSIGNED + r"""(?P<value>[^\s"'`\\;,]{6,200})"""
_PASSWORDS = (
    re.compile(rf"pass(?:word|wd|phrase|code|(?<=db_pass)){_PASSWORD_VALUE}".encode()),
    re.compile(rf"pwd{_PASSWORD_VALUE}".encode()),
)
_QUOTED = re.compile(r"""(["'`])([^\n\\]{6,200}?)\\?\1""")
_URL_PASSWORD = re.compile(r"""://([^\s:/@"'\\]{0,200}+):(?!\d+[?#,;)])([^\s/"'\\]{1,200})@\w""")
_STAND_IN = re.compile(
    r"[<\[{(*•…%]|\$(?:[{(]|[A-Z_][A-Z_\d]*\Z|[a-z_]+\Z)|\.\.\.|x+\Z|.*(?:\*\*\*|<redacted>)"
    r"|(?i:(?:my|your|the|db)?[_-]?(?:pass(?:word|wd)?|pwd?|secret|token|changeme|X+)\Z)"
    r"|[A-Z]+(?:_[A-Z\d]+)+\Z"
)
_NOT_A_PASSWORD = re.compile(
    r"[\w.]+[(\[]|[a-z_]\w*(?:\.[a-z_]\w*)+\Z|[a-z]+(?:_[a-z]+)+\d?\Z"  # code
    r"|[~.]{0,2}/|\w+:(?:/|\w+:|[a-z_/-]+\Z)|\$\w{1,8}\$|\d{4}-\d\d-\d\d"  # a place, hash or date
    r"|\d+\+?-(?:\d+\Z|char|digit|bit|byte|day)"
    r"|(?:1password|base64|sha-?\d|md5|argon2|pbkdf2|aes-?\d|utf-?8)",
    re.IGNORECASE,
)
_PASSWORD_LIKE = re.compile(
    r"[!-~]*(?:\d|[!@#$%^&*+][A-Za-z])"
    r"|(?!.*\b(?:the|in|not|to|by|for|from|here)\b)[a-z]+(?:-[a-z]+){3,}\Z"
)

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-]++|-(?!----))*-----END [A-Z0-9 ]{0,40}-----"
    r"|(?:(?:\s|\\[nr]){0,40}[A-Za-z0-9+/=]{16,}+)+)"  # a block that was cut short
)
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/]{16}|MII")

_CARD = re.compile(
    r"(?<![\w.-])(?<!\d )(?:(?:4\d|5[1-5]|2[2-7]|6[05])\d\d([ -]?)\d{4}\1\d{4}\1\d{4}"
    r"|3[47]\d\d([ -]?)\d{6}\2\d{5})(?![\w-]|\.\d| \d{4})"
)
_CARD_LABEL = re.compile(rb"(?<![a-z])(?:card|visa|mastercard|amex|credit|debit|cc)(?![a-z])")
_SSN = re.compile(rb"\b(?:ssn|social security)\b[^\d\n]{0,24}(\d{3}-\d\d-\d{4})(?![\d-])")


def find_secret(text: str) -> str | None:
    """The kind of the first credential in `text`, such as "AWS access key", never its value."""
    spans = _spans(text)
    return spans[0][2] if spans else None


def mask(text: str) -> str:
    """`text` with each credential replaced by a placeholder. Masking twice changes nothing."""
    # Masking can bring a label within reach of a second value, hence the loop.
    while spans := _spans(text):
        parts: list[str] = []
        done = 0
        for start, end, _ in spans:
            if start >= done:
                parts += text[done:start], REDACTED
            done = max(done, end)
        text = "".join(parts) + text[done:]
    return text


def _spans(text: str) -> list[_Span]:
    # One byte for each character, so offsets hold for `text` too.
    lowered = text.encode("ascii", "replace").lower()
    spans = [
        *_keys_in_use(text),
        *_private_keys(text),
        *_tokens(text, lowered),
        *_passwords(text, lowered),
        *_cards(text, lowered),
        *_social_security_numbers(lowered),
    ]
    return sorted(spans, key=lambda span: span[0])


def _keys_in_use(text: str) -> Iterator[_Span]:
    """A gateway's key has no telling shape, but the environment knows it."""
    for name in _KEY_VARIABLES if len(text) >= len(_SHORTEST_TOKEN) else ():
        if len(key := os.environ.get(name, "")) >= len(_SHORTEST_TOKEN) and key in text:
            yield from ((*found.span(), "API key") for found in re.finditer(re.escape(key), text))


def _private_keys(text: str) -> Iterator[_Span]:
    if "PRIVATE KEY" in text:
        for block in _PRIVATE_KEY.finditer(text):
            if _KEY_MATERIAL.search(block[0]):
                yield *block.span(), "private key"


def _tokens(text: str, lowered: bytes) -> Iterator[_Span]:
    """Long unbroken words that have a provider's shape, or that are random and labelled."""
    flags = lowered.translate(_TOKEN_FLAGS) + b" "
    end = 0
    while (start := flags.find(_SHORTEST_TOKEN, end)) >= 0:
        end = flags.find(b" ", start)
        word = text[start:end].rstrip(".")
        is_base64 = len(word) > 200 and not ("-" in word or "_" in word or "." in word)
        if not is_base64:
            for key in _PROVIDER_KEY.finditer(text, start, end):
                if key.lastindex and not _DUMMY.search(key[0]):
                    yield *key.span(), _PROVIDER_KINDS[key.lastindex - 1]
        if kind := _labelled_kind(word, lowered[max(0, start - 64) : start]):
            padding = 2 if text.startswith("==", end) else text.startswith("=", end)
            yield start, start + len(word) + padding, kind


def _labelled_kind(word: str, before: bytes) -> str | None:
    is_uuid = len(word) == 36 and _UUID.match(word)
    if not (is_uuid or _RANDOM.search(word, 0, 200)):
        return None
    label = _TOKEN_LABEL.search(before)
    if not label or _PUBLIC_ID.match(word) or _DUMMY.search(word):
        return None
    if label["bearer"]:
        return "bearer token"
    if label["key"] or (label["bare_key"] and not is_uuid):
        return "API key"
    return None if is_uuid or _CURSOR.search(before, max(0, label.start() - 13)) else "secret token"


def _passwords(text: str, lowered: bytes) -> Iterator[_Span]:
    if "@" in text:
        for url in _URL_PASSWORD.finditer(text):
            user, password = url.groups()
            if password != user and not _is_stand_in(password):
                yield *url.span(2), "password in a URL"
    for pattern in _PASSWORDS:
        for found in pattern.finditer(lowered):
            start, end = found.span("value")
            value = text[start:end].rstrip(".:?)]}")
            if _looks_like_password(value):
                quoted = _QUOTED.match(text, start - 1)
                yield start, quoted.end(2) if quoted else start + len(value), "password"


def _is_stand_in(value: str) -> bool:
    return bool(_STAND_IN.match(value) or _DUMMY.search(value))


def _looks_like_password(value: str) -> bool:
    return (
        len(value) >= 6
        and _PASSWORD_LIKE.match(value) is not None
        and not (_is_stand_in(value) or _NOT_A_PASSWORD.match(value))
    )


def _cards(text: str, lowered: bytes) -> Iterator[_Span]:
    """One long number in ten passes the Luhn check, so a card must also be called one."""
    digits = lowered.translate(_DIGIT_FLAGS)
    for shape in (b"xxxx xxxx", b"x" * 15):
        start = digits.find(shape)
        while start >= 0:
            card = _CARD.match(text, start)
            if card and _luhn(card[0]) and _CARD_LABEL.search(lowered, max(0, start - 48), start):
                yield *card.span(), "card number"
            start = digits.find(shape, start + len(shape))


def _social_security_numbers(lowered: bytes) -> Iterator[_Span]:
    if b"ssn" in lowered or b"social security" in lowered:
        for found in _SSN.finditer(lowered):
            yield *found.span(1), "social security number"


def _luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
