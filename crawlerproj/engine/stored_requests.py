"""Scrapy requests as links in the frontier, and back."""

import io
import pickle
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from itemadapter import is_item
from scrapy import Request, Spider
from scrapy.utils.request import request_from_dict

from crawlerproj.engine.meta import OF_ONE_FETCH, SHARED
from crawlerproj.engine.shared_objects import SharedObjects
from crawlerproj.frontier.model import Link

_DEFAULTS = {"method": "GET", "encoding": "utf-8"}
"""Attributes that are false are defaults too."""
_KEPT_BY_THE_LINK = frozenset({"priority"})
_UNCHANGING = (str, bytes, int, float, type(None), type)
_SCRAPYS_META = ("redirect_urls", "redirect_reasons", "handle_httpstatus_list")


class NotStorableError(Exception):
    pass


@dataclass(slots=True)
class Carrier:
    """A packed request that carries objects which can change, and which others may hold too."""

    link: Link
    fields: dict[str, Any]


def pack_request(request: Request, link: Link, spider: Spider) -> Carrier | None:
    """Set `link.request`, unless it is a plain GET. Pass what this returns to `pack_together`.

    It holds what `Request.to_dict` would, which takes longer than a download to find a callback.
    """
    fields = {
        name: value
        for name in Request.attributes
        if name not in _KEPT_BY_THE_LINK
        and (value := getattr(request, name)) != _DEFAULTS.get(name)
        and value
    }
    for name in fields.keys() & ("callback", "errback"):
        fields[name] = _method_name(fields[name], spider)
    fields["meta"] = _lasting(request.meta)
    fields["headers"] = dict(request.headers)
    if type(request) is not Request:
        fields["_class"], fields["_own"] = type(request), _own_attributes(request)
    if fields == _plain_fields(link):
        return None
    try:
        link.request = b64encode(pickle.dumps(fields, protocol=4)).decode()
    except Exception as error:
        raise NotStorableError(error) from error
    return Carrier(link, fields) if _carried(fields) else None


def pack_together(
    carriers: Sequence[Carrier], shared: SharedObjects, spider: Spider, *, more_may_come: bool
) -> list[str]:
    """Pack a callback's requests as it has left them, and return the names of what they share."""
    held = [_objects_in(_carried(carrier.fields)) for carrier in carriers]
    holders = Counter(object_id for objects in held for object_id in objects)
    holders.update(map(id, vars(spider).values()))
    names = []
    for carrier, objects in zip(carriers, held, strict=True):
        ids = {each for each in objects if more_may_come or holders[each] > 1 or each in shared}
        if objects:
            pickled, its_names = shared.dumps(carrier.fields, ids)
            carrier.link.request = b64encode(pickled).decode()
            names += its_names
    return names


def unpack_request(link: Link, spider: Spider, shared: SharedObjects) -> Request:
    """This unpickles, so it is for a run of the job alone."""
    fields, names = shared.loads(b64decode(link.request)) if link.request else (None, [])
    fields = {**(fields or _plain_fields(link)), "priority": link.priority}
    if names:
        fields["meta"][SHARED] = names
    if "_own" not in fields:
        return request_from_dict(fields, spider=spider)
    # The subclass's constructor has had its say, and may want other arguments.
    kind, own = fields.pop("_class"), fields.pop("_own")
    plain = request_from_dict(fields, spider=spider)
    request: Request = kind.__new__(kind)
    Request.__init__(request, **{name: getattr(plain, name) for name in Request.attributes})
    for name, value in own.items():
        object.__setattr__(request, name, value)
    return request


def fits_spider(link: Link, spider: Spider) -> bool:
    """Say whether the spider still has the methods and classes that a stored request names."""
    if not link.request:
        return True
    try:
        fields, _ = SharedObjects(lambda _: {}).loads(b64decode(link.request))
    except Exception:
        return False
    return all(hasattr(spider, fields[name]) for name in fields.keys() & ("callback", "errback"))


def may_share(request: Request, spider: Spider) -> bool:
    """Say whether a request that cannot be stored holds something that its siblings may change."""
    callback: Any = request.callback
    held = _carried({"meta": _lasting(request.meta), "cb_kwargs": request.cb_kwargs})
    with suppress(ValueError):  # A variable that is not set yet.
        held += (cell.cell_contents for cell in getattr(callback, "__closure__", None) or ())
    held += getattr(callback, "__defaults__", None) or getattr(callback, "args", ())
    held += getattr(callback, "keywords", {}).values()
    return any(each is not spider and _can_change(each) for each in held)


def _lasting(meta: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in meta.items() if key not in OF_ONE_FETCH}


def _plain_fields(link: Link) -> dict[str, Any]:
    headers = {b"Referer": [link.referrer.encode()]} if link.referrer else {}
    return {"url": link.url, "meta": {"depth": link.depth}, "headers": headers}


def _own_attributes(request: Request) -> dict[str, Any]:
    state: Any = object.__getstate__(request)
    in_slots = {name: value for name, value in state[1].items() if name not in Request.__slots__}
    return {**(state[0] or {}), **in_slots}


def _carried(fields: dict[str, Any]) -> list[object]:
    """Return the spider's own values in a request, unless they cannot change."""
    return [
        value
        for part in ("meta", "cb_kwargs", "_own")
        for name, value in fields.get(part, {}).items()
        if not isinstance(value, _UNCHANGING) and name not in _SCRAPYS_META
    ]


def _objects_in(values: list[object]) -> dict[int, object]:
    """Return, by id, the objects that can change among these values and at any depth in them."""
    pickler = pickle.Pickler(io.BytesIO(), protocol=4)
    try:
        pickler.dump(values)
    except Exception:  # The callback has since added something that cannot be pickled.
        return {}
    seen = (value for _, value in pickler.memo.copy().values() if value is not values)
    return {id(value): value for value in seen if _can_change(value)}


def _can_change(value: object) -> bool:
    """A value such as a date or a tuple is hashed by what it holds."""
    hashing: object = type(value).__hash__
    return hashing is None or (hashing is object.__hash__ and not callable(value)) or is_item(value)


def _method_name(method: Callable[..., Any], spider: Spider) -> str:
    if getattr(method, "__self__", None) is spider:
        for name in (getattr(method, "__name__", ""), *dir(type(spider))):
            if getattr(type(spider), name, None) is getattr(method, "__func__", method):
                return name
    raise NotStorableError(f"{method} is no method of the spider")
