"""Every function of Kubernetes' CEL: its types, and the first release that accepts it.

That is one release after the function was added, so that a cluster can be rolled back.
"""

from __future__ import annotations

import re
from collections import defaultdict

from k8slint.hints import NamedTuple
from k8slint.kube.versions import NEWEST

USER_RULES = NEWEST + 2
"""In place of a release: users' own rules have every function, and some that no release has."""
TWO_VARIABLE_LOOPS = 33
FORMATS = """
    byte date datetime dns1035Label dns1035LabelPrefix dns1123Label dns1123LabelPrefix dns1123Subdomain
    dns1123SubdomainPrefix labelValue qualifiedName uri uuid
    """.split()  # noqa: SIM905


class Signature(NamedTuple):
    is_method: bool
    parameters: tuple[str, ...]
    """A method's target comes first. Each names types, divided by `|`, or `dyn` for any."""
    result: str
    since: int


_NUMBER = "int|uint|double"
_SIZED = "string|bytes|list|map"
_ORDERED = ("bool", "string", "bytes", "duration", "timestamp")
# A line is `target.names(parameters) result`, where several names may share a signature.
_BY_RELEASE = {
    0: f"""
        !_,@not_strictly_false(bool) bool
        _&&_,_||_(bool, bool) bool
        _<_,_<=_,_>_,_>=_({_NUMBER}, {_NUMBER}) bool
        {"; ".join(f"_<_,_<=_,_>_,_>=_({each}, {each}) bool" for each in _ORDERED)}
        -_(int) int; -_(double) double
        _+_,_-_,_*_,_/_,_%_(int, int) int; _+_,_-_,_*_,_/_,_%_(uint, uint) uint; _+_,_-_,_*_,_/_(double, double) double
        _+_(string, string) string; _+_(bytes, bytes) bytes; _+_(list, list) list
        _+_,_-_(duration, duration) duration; _+_,_-_(timestamp, duration) timestamp
        _+_(duration, timestamp) timestamp; _-_(timestamp, timestamp) duration
        @in(dyn, list|map) bool
        size({_SIZED}) int; {_SIZED}.size() int
        bool(bool|string) bool; bytes(bytes|string) bytes; double({_NUMBER}|string) double
        int({_NUMBER}|string|duration|timestamp|bool) int; uint({_NUMBER}|string) uint
        string({_NUMBER}|{"|".join(_ORDERED)}|ip|cidr) string
        duration(string|duration|int) duration; timestamp(string|timestamp|int) timestamp
        dyn(dyn) dyn; type(dyn) type
        string.contains,startsWith,endsWith,matches(string) bool; matches(string, string) bool
        timestamp.getFullYear,getMonth,getDayOfYear,getDayOfMonth,getDate,getDayOfWeek() int
        timestamp.getFullYear,getMonth,getDayOfYear,getDayOfMonth,getDate,getDayOfWeek(string) int
        timestamp|duration.getHours,getMinutes,getSeconds,getMilliseconds() int
        timestamp.getHours,getMinutes,getSeconds,getMilliseconds(string) int

        string.lowerAscii,upperAscii,trim() string; string.charAt,substring(int) string
        string.substring(int, int) string; string.format(list) string; strings.quote(string) string
        string.indexOf,lastIndexOf(string) int; string.indexOf,lastIndexOf(string, int) int
        string.replace(string, string) string; string.replace(string, string, int) string
        string.split,findAll(string) list; string.split,findAll(string, int) list; string.find(string) string
        list.join() string; list.join(string) string
        list.isSorted() bool; list.sum,min,max() dyn; list.indexOf,lastIndexOf(dyn) int
        sets.contains,sets.equivalent,sets.intersects(list, list) bool

        optional.of,optional.ofNonZeroValue(dyn) optional; optional.none() optional; optional.unwrap(list) list
        optional.hasValue() bool; optional.value() dyn; optional.orValue(dyn) dyn; optional.or(optional) optional
        list.first,last() optional; list.unwrapOpt() list

        url(string) url; isURL(string) bool; url.getQuery() map
        url.getScheme,getHost,getHostname,getPort,getEscapedPath() string
        quantity(string) quantity; isQuantity(string) bool; sign(quantity) int; quantity.isInteger() bool
        quantity.asInteger() int; quantity.asApproximateFloat() double; quantity.add,sub(quantity|int) quantity
        quantity.isGreaterThan,isLessThan(quantity) bool; quantity.compareTo(quantity) int

        dyn.path,group,resource,subresource,namespace,name,check(string) dyn; dyn.serviceAccount(string, string) dyn
        dyn.allowed,errored() bool; dyn.reason,error() string
    """,
    31: """
        ip(string) ip; isIP,isCIDR,ip.isCanonical(string) bool; ip.family() int
        ip.isUnspecified,isLoopback,isLinkLocalMulticast,isLinkLocalUnicast,isGlobalUnicast() bool
        cidr(string) cidr; cidr.containsIP(ip|string) bool; cidr.containsCIDR(cidr|string) bool
        cidr.ip() ip; cidr.masked() cidr; cidr.prefixLength() int
    """,
    32: f"""
        {",".join(f"format.{each}" for each in FORMATS)}() format
        format.named(string) optional; format.validate(string) optional
        dyn.fieldSelector,labelSelector(string) dyn
    """,
    TWO_VARIABLE_LOOPS: "cel.@mapInsert(map, dyn, dyn) map; cel.@mapInsert(map, map) map",
    34: """
        semver(string) semver; semver(string, bool) semver; isSemver(string) bool; isSemver(string, bool) bool
        semver.major,minor,patch() int; semver.isGreaterThan,isLessThan(semver) bool; semver.compareTo(semver) int
    """,
    35: """
        list.distinct,flatten,reverse,sort() list; list.flatten(int) list; list.slice(int, int) list
        list.@sortByAssociatedKeys(list) list; lists.range(int) list
    """,
    38: "dyn.includes(dyn) bool",
    USER_RULES: """
        string.reverse() string
        math.@max,math.@min,math.abs,math.bitNot,math.ceil,math.floor,math.round,math.sign,math.sqrt,math.trunc(dyn) dyn
        math.@max,math.@min,math.bitAnd,math.bitOr,math.bitShiftLeft,math.bitShiftRight,math.bitXor(dyn, dyn) dyn
        math.isFinite,math.isInf,math.isNaN(dyn) bool
    """,
}
_NAMESPACED = re.compile(
    r"(cel|lists|math|sets|strings)\.|format\.(?!validate)|ip\.isCanonical|optional\.(of|none|unwrap)"
)


def _signatures() -> dict[str, list[Signature]]:
    signatures = defaultdict(list)
    for since, lines in _BY_RELEASE.items():
        for names, parameters, result in re.findall(r"([^\s;(]+)\((.*?)\) (\w+)", lines):
            is_method = "." in names.partition(",")[0] and not _NAMESPACED.match(names)
            target, _, names = names.partition(".") if is_method else ("", "", names)
            types = tuple(filter(None, (target, *parameters.split(", "))))
            for name in names.split(","):
                signatures[name].append(Signature(is_method, types, result, since))
    return dict(signatures)


SIGNATURES = _signatures()
