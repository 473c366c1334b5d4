"""URLs as a browser resolves them (the WHATWG URL Standard, by ada)."""

import re
from urllib.parse import quote, unquote

from ada_url import join_url, normalize_url

# Pieces of a URL that the standard leaves exactly as they are. Most links consist of them, and
# matching them costs a fraction of a call to ada. A last label that starts with a letter is no
# IPv4 number, and a label without "--" is no Punycode.
_LABEL = r"[a-z0-9_]++(?:-[a-z0-9_]++){0,9}"
_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_HOST = rf"(?:(?:{_LABEL}\.){{0,9}}[a-z][a-z0-9]*+|{_OCTET}(?:\.{_OCTET}){{3}})"
_PORT = r"(?::(?:[1-5][0-9]{4}|6[0-4][0-9]{3}|[1-9][0-9]{3}))?"
PLAIN_ORIGIN = rf"https?://{_HOST}{_PORT}"
PLAIN_PATH = r"(?:[a-zA-Z0-9_~+,=@-][a-zA-Z0-9_.~+,=@-]*+/?){0,30}"  # \w is slower.
_PLAIN_HREF = re.compile(
    rf"((?:{PLAIN_ORIGIN})?/)?{PLAIN_PATH}(?:\?[\w.~+,=@&%/:;-]*+)?(?:#[\w.~+,=@&%/:;-]*+)?",
    re.ASCII,
)
_PLAIN_URL = re.compile(rf"{PLAIN_ORIGIN}/{PLAIN_PATH}(?:\?[\w.~+,=@&%/:;-]*+)?", re.ASCII)
_PLAIN_SITE = re.compile(rf"(https?://)?(?:{_LABEL}\.){{1,9}}[a-z]{{2,}}+", re.ASCII)

_ORIGIN = re.compile(r"[^/]*//[^/?#]*")
_HOSTNAME = re.compile(r"[^/]*+//\[?+((?<=\[)[^\]/?#]*+|[^:/?#]*+)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_PRINTABLE_ASCII = bytes(range(0x21, 0x7F))
_SAFE_IN_QUERY = _PRINTABLE_ASCII.translate(None, b"\"#<>'")
_ASCII = bytes(range(0x80))
_TABS_AND_NEWLINES = str.maketrans("", "", "\t\n\r")
STRIPPED_FROM_HREF = "".join(map(chr, range(0x21)))

_BLANKS = " \t\r\n\f\v\xa0\u200b\u200e\u200f\u2060\u3000\ufeff"
_WRAPPERS = {'"': '"', "'": "'", "<": ">", "“": "”", "‘": "’", "`": "`", "«": "»"}
# Without a scheme, only what looks like a host is one: not a word, a number or an e-mail address.
_BARE_HOST = re.compile(
    r"(?://)?(?:(?:localhost|\[[0-9a-f:.]+\]|\d+(?:\.\d+){3}|(?:[^\s/?#:@.,]++\.){1,127}[^\W\d_][\w-]+\.?)"
    r"(?::(?P<port>\d+))?|[a-z][\w-]*:\d{2,5}(?=/))(?:[/?#]|\Z)",
    re.IGNORECASE,
)
# The second branch is a password with a bare "/", "?" or "#", unless it reads as a port.
_PASSWORD = re.compile(r"(://[^\s/:?#\[]*+:)(?:[^\s/?#]*|(?!\d*[/?#])\S{1,200}?)@")
# A typed URL may lack its scheme or its slashes, or have a space in its password.
_TYPED_PASSWORD = re.compile(
    r"\A(\W{0,9}+(?:(https?:[/\\]*+)|(?!(?:https?|mailto|sips?|xmpp|javascript):))[\w.%+@-]++:)"
    r"(?!\d*[/?#\s])(?(2)[^/?#]+|\S{1,200})@",
    re.IGNORECASE,
)


def resolve(href: str, base: str, *, encoding: str = "utf-8") -> str | None:
    """The absolute http(s) URL of a link, without user and password; None if it has none.

    `encoding` is the page's, in which a browser sends the query.
    """
    if not href.isascii():
        href = _encode_query(_SURROGATE.sub("\ufffd", href), encoding)
    try:
        url = join_url(base, href)
    except ValueError:
        return None
    if not url.startswith(("http://", "https://")):
        return None
    return _split_userinfo(url)[1] if "@" in url else url


def resolve_plain(href: str, root: str, folder: str) -> str | None:
    """A short cut to `resolve` for the usual hrefs, given the base's origin and folder.

    None means that `resolve` must decide.
    """
    climbed = 0
    while href.startswith("../", climbed):
        climbed += 3
        if len(folder) > len(root) + 1:
            folder = folder[: folder.rfind("/", 0, -1) + 1]
    plain = _PLAIN_HREF.fullmatch(href, climbed)
    if plain is None:
        return None
    start = plain[1]
    if climbed:
        return folder + href[climbed:] if start is None else None
    if start is None:
        return folder + href if href[:1] not in "?#" else None
    return root + href if start == "/" else href


def resolve_header(value: str, base: str) -> str | None:
    """Resolve a Location that was decoded as Latin-1. Its bytes are sent back as they came."""
    try:
        raw = value.encode("latin-1")
    except UnicodeEncodeError:
        return resolve(value, base)
    return resolve(quote(raw, safe=_ASCII), base)


def repair(entry: str) -> str | None:
    """What a user typed, as a URL without fragment or credentials; None if it is no http(s) URL."""
    if _PLAIN_URL.fullmatch(entry):
        return entry
    if site := _PLAIN_SITE.fullmatch(entry):
        return f"{entry}/" if site[1] else f"http://{entry}/"
    url = _parse_entry(entry)
    return url and without_fragment(_split_userinfo(url)[1])


def has_scheme(entry: str) -> bool:
    """Say whether the user typed http or https. If not, `repair` guesses."""
    return unwrap(entry)[:6].lower().partition(":")[0] in ("http", "https")


def credentials(entry: str) -> tuple[str, str] | None:
    """The user and password in what a user typed."""
    url = _parse_entry(entry) if "@" in entry else None
    userinfo = url and _split_userinfo(url)[0]
    if not userinfo:
        return None
    user, _, password = userinfo.partition(":")
    return unquote(user), unquote(password)


def redact(text: str) -> str:
    """Hide the password of every scheme://user:password@, and of a user:password@ at the start."""
    if "@" not in text:
        return text
    return _TYPED_PASSWORD.sub(r"\1***@", _PASSWORD.sub(r"\1***@", text))


def unwrap(entry: str) -> str:
    """An entry without the blanks, quotes and brackets that come with copying it."""
    entry = entry.strip(_BLANKS)
    if len(entry) > 1 and _WRAPPERS.get(entry[0]) == entry[-1]:
        return entry[1:-1].strip(_BLANKS)
    return entry


def without_fragment(url: str) -> str:
    return url.partition("#")[0]


def route_of(url: str) -> str:
    """The fragment, if it names a view of an application: "#/cart" or "#!cart". Else nothing."""
    fragment = without_fragment(url.partition("#")[2])
    return f"#{fragment}" if fragment.startswith(("/", "!")) and fragment.strip("/!") else ""


def origin(url: str) -> str:
    """Scheme, host and any port: "https://example.test:8443"."""
    found = _ORIGIN.match(url)
    return found[0] if found else ""


def hostname(url: str) -> str:
    """The host without its port, and an IPv6 address without its brackets."""
    found = _HOSTNAME.match(url)
    return found[1] if found else ""


def request_target(url: str) -> str:
    """Path and query, as they stand in a request line."""
    return without_fragment(url[len(origin(url)) :]) or "/"


def _parse_entry(entry: str) -> str | None:
    entry = unwrap(entry)
    if not has_scheme(entry):
        bare = _BARE_HOST.match(entry)
        if bare is None:
            return None
        scheme = "https" if bare["port"] == "443" else "http"
        entry = f"{scheme}://{entry.removeprefix('//')}"
    try:
        return normalize_url(entry)
    except ValueError:
        return None


def _split_userinfo(url: str) -> tuple[str, str]:
    """A parsed URL's "user:password", and the URL without it."""
    start = url.index("//") + 2
    at = url.find("@", start, url.index("/", start))
    return ("", url) if at < 0 else (url[start:at], url[:start] + url[at + 1 :])


def _encode_query(href: str, encoding: str) -> str:
    """Percent-encode the query in a legacy encoding, since ada knows only UTF-8."""
    if encoding.lower().startswith(("utf", "replacement")):
        return href
    rest, mark, fragment = href.strip(STRIPPED_FROM_HREF).partition("#")
    path, _, query = rest.partition("?")
    if query.isascii():
        return href
    query = "".join(_encodable(char, encoding) for char in query.translate(_TABS_AND_NEWLINES))
    return f"{path}?{quote(query.encode(encoding), safe=_SAFE_IN_QUERY)}{mark}{fragment}"


def _encodable(char: str, encoding: str) -> str:
    """A character that the encoding lacks is sent as an escaped "&#number;"."""
    return char if char.encode(encoding, "ignore") else f"%26%23{ord(char)}%3B"
