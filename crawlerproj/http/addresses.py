"""Which IP addresses a link may lead to."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from crawlerproj.core.failures import FailureKind, failure

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Older releases of `ipaddress` take these for global.
_SPECIAL = (ip_network("192.0.0.0/24"), ip_network("3fff::/20"))


def parse_address(host: str) -> IPv4Address | IPv6Address | None:
    """None if the host is a name."""
    try:
        return ip_address(host)
    except ValueError:
        return None


def is_public(address: str) -> bool:
    """False for loopback, private, link-local, multicast and reserved addresses, and for names."""
    ip = parse_address(address)
    if isinstance(ip, IPv6Address):
        ip = _carried_ipv4(ip) or (ip if ip in _GLOBAL_UNICAST else None)
    if ip is None:
        return False
    return ip.is_global and not ip.is_multicast and not any(ip in block for block in _SPECIAL)


def is_loopback(host: str) -> bool:
    """Say whether a name or address always means this machine, whatever a name server says."""
    if ip := parse_address(host):
        return ip.is_loopback
    return host.rstrip(".").rpartition(".")[2] == "localhost"


def public_addresses(host: str, addresses: list[str]) -> list[str]:
    """Those of a host's addresses that may be connected to. Raises `FetchError` if none may."""
    if public := [address for address in addresses if is_public(address)]:
        return public
    detail = host if host == addresses[0] else f"{host} is {addresses[0]}"
    raise failure(FailureKind.PRIVATE_ADDRESS, detail)


def _carried_ipv4(ip: IPv6Address) -> IPv4Address | None:
    if ip in _NAT64:
        return IPv4Address(ip.packed[-4:])
    return ip.ipv4_mapped or ip.sixtofour
