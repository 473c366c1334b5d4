"""Refuses every connection and name look-up that would leave this machine.

It covers Python code only. Other programs that a test starts must be pointed at loopback.
"""

import errno
import functools
import importlib.machinery
import ipaddress
import socket
import sys


def _address(host):
    try:
        address = ipaddress.ip_address(host.decode() if isinstance(host, bytes) else host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_loopback(host) -> bool:
    address = _address(host)
    return address.is_loopback if address else host in ("localhost", b"localhost")


def check_destination(address) -> None:
    """`address` is what `connect` takes. A Unix socket's is no tuple."""
    if isinstance(address, tuple) and isinstance(address[0], str | bytes):  # noqa: SIM102
        if not is_loopback(address[0]):
            raise PermissionError(errno.EACCES, f"tests may not connect to {address[0]!r}")


def check_lookup(host) -> None:
    """A numeric address is not asked of any name server."""
    if host and not _address(host) and not is_loopback(host):
        raise socket.gaierror(socket.EAI_NONAME, f"tests may not look up {host!r}")


def check_reverse_lookup(host) -> None:
    if host not in ("localhost", "127.0.0.1", "::1"):
        raise socket.herror(1, f"tests may not look up {host!r}")


_AUDITED = {
    "socket.connect": lambda sock, address: check_destination(address),
    "socket.sendto": lambda sock, address: check_destination(address),
    "socket.sendmsg": lambda sock, address: check_destination(address),
    "socket.getaddrinfo": lambda host, *rest: check_lookup(host),
    "socket.gethostbyname": check_lookup,
    "socket.gethostbyaddr": check_reverse_lookup,
}


def _audit(event, arguments) -> None:
    if event in _AUDITED:
        _AUDITED[event](*arguments)


def _precede(owner, name, check) -> None:
    method = getattr(owner, name)

    @functools.wraps(method)
    def checked(self, *args, **kwargs):
        check(*args, **kwargs)
        return method(self, *args, **kwargs)

    setattr(owner, name, checked)


def _guard_uvloop(uvloop) -> None:
    """libuv connects and resolves in C, where no audit event is raised."""
    checks = {
        "getaddrinfo": lambda host, *_, **__: check_lookup(host),
        "sock_connect": lambda sock, address: check_destination(address),
        "create_connection": lambda factory, host=None, *_, **__: check_destination((host,)),
        "create_datagram_endpoint": lambda factory, local_addr=None, remote_addr=None, **_: (
            check_destination(remote_addr)
        ),
    }
    for name, check in checks.items():
        _precede(uvloop.Loop, name, check)


class _UvloopFinder:
    """Guards uvloop once it is imported, so that processes which never use it do not load it."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name == "uvloop" else None
        if spec:
            execute = spec.loader.exec_module

            def execute_and_guard(module):
                execute(module)
                _guard_uvloop(module)

            spec.loader.exec_module = execute_and_guard
        return spec


@functools.cache
def install() -> None:
    sys.addaudithook(_audit)
    # Given a name, these look it up before they raise their audit event.
    _precede(socket.socket, "connect", check_destination)
    _precede(socket.socket, "connect_ex", check_destination)
    if "uvloop" in sys.modules:
        _guard_uvloop(sys.modules["uvloop"])
    else:
        sys.meta_path.insert(0, _UvloopFinder)
