"""The Lua scripts in lua/, each joined to the files that it builds on."""

import hashlib
from collections.abc import Sequence
from importlib.resources import files

Command = tuple[str | bytes | int, ...]
_sources: dict[object, bytes] = {}


class Script:
    def __init__(self, *names: str) -> None:
        folder = files(__package__) / "lua"
        source = b"".join((folder / f"{name}.lua").read_bytes() for name in ("clock", *names))
        self._digest = hashlib.sha1(source, usedforsecurity=False).hexdigest().encode()
        _sources[self._digest] = source

    def __call__(self, keys: Sequence[bytes], *arguments: str | bytes | int) -> Command:
        return ("EVALSHA", self._digest, len(keys), *keys, *arguments)


def with_source(command: Command) -> Command:
    """The same call, for a server that does not have the script."""
    return ("EVAL", _sources[command[1]], *command[2:])


JOIN = Script("job", "join")
ATTEND = Script("job", "attend")
LEAVE = Script("job", "leave")
WORKERS = Script("job", "workers")
CLAIM = Script("job", "claim")
GIVE = Script("job", "give")
CONDEMN = Script("job", "condemn")

ADD = Script("partition", "store", "add")
REWRITE = Script("partition", "store", "rewrite")
FORGET = Script("partition", "store", "forget")
CENSUS = Script("partition", "census")
HOSTS = Script("partition", "hosts")
STORED = Script("partition", "stored")
STAMP = Script("partition", "stamp")
TAKE = Script("partition", "take")
RELEASE = Script("partition", "release")
RENEW = Script("partition", "holder", "renew")
GRANT = Script("partition", "holder", "grant")
LEASE = Script("partition", "holder", "lease")
FINISH = Script("partition", "holder", "store", "finish")
UNLEASE = Script("partition", "holder", "unlease")
