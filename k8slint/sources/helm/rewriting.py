"""Changes a copy of a template, so that `helm template` renders it as an install would, and the same in every run.

No change adds or removes a line, so the lines in Helm's errors stay true.
"""

from __future__ import annotations

import json
import re
from binascii import crc32
from itertools import count

from k8slint.sources.helm.trace.syntax import ACTION, TOKEN

OUTPUT_FOLLOWS = "k8slint-output:"
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
# For each function, the helper below that stands in for it, and what gives its result the real type.
_RANDOM = {
    **dict.fromkeys(("randAlpha", "randAlphaNum", "randAscii"), 'include "k8slint.letters"'),
    "randNumeric": 'include "k8slint.digits"',
    "randInt": 'include "k8slint.integer" | atoi',
}
_FIXED = {"shuffle": "toString", "now": '(toDate "2006-01-02" "2025-01-01")'}
_MAY_CHANGE = re.compile(rf"\b(?:{'|'.join((*_RANDOM, *_FIXED))}|uuidv4|APIVersions)\b")
_API_VERSIONS = re.compile(r"(?!.*\.Values\.)([$.][\w.]*?(?<=\.)APIVersions)(\.Has)?")

# Each helper gets `$`, `.`, a number for the call's place, and the function's own arguments. The seed counts the calls
# from one place in `.Template`, which Helm makes anew for each file, and which is at most one level below `$`.
_HELPERS = "".join(
    line.strip()
    for line in f"""
    {{{{define "k8slint.seed"}}}}
      {{{{$top := first .}}}}{{{{$place := index . 2}}}}{{{{$seed := ""}}}}{{{{$near := list $top}}}}
      {{{{if kindIs "map" $top}}}}{{{{range $top}}}}{{{{$near = append $near .}}}}{{{{end}}}}{{{{end}}}}
      {{{{if kindIs "slice" $top}}}}{{{{$near = concat $near $top}}}}{{{{end}}}}
      {{{{range $near}}}}
        {{{{if and (not $seed) (regexMatch "Values$|^map.string.interface" (typeOf .))}}}}
          {{{{if and (kindIs "map" .Template) (kindIs "map" .Release)}}}}
            {{{{$calls := add1 (get .Template (toString $place))}}}}{{{{$_ := set .Template (toString $place) $calls}}}}
            {{{{$seed = add $place $calls (adler32sum (print .Release.Name .Template.Name))}}}}
          {{{{end}}}}
        {{{{end}}}}
      {{{{end}}}}
      {{{{if $seed}}}}{{{{$seed}}}}{{{{else}}}}{{{{add $place (adler32sum (toJson (slice . 0 2)))}}}}{{{{end}}}}
    {{{{end}}}}
    {{{{define "k8slint.letters"}}}}
      {{{{$seed := atoi (include "k8slint.seed" .)}}}}{{{{$text := ""}}}}
      {{{{range $index, $unit := list 1 26 676}}}}
        {{{{$at := int (mod (div $seed $unit) 26)}}}}
        {{{{$text = print $text (substr $at (int (add1 $at)) "{_LETTERS}") (ternary "Zq" "" (eq $index 0))}}}}
      {{{{end}}}}
      {{{{$more := regexReplaceAll "[0-9]" (sha256sum (toString $seed)) "k"}}}}
      {{{{print $text (repeat (int (add1 (div (last .) 64))) $more) | trunc (last .)}}}}
    {{{{end}}}}
    {{{{define "k8slint.digits"}}}}
      {{{{$seed := atoi (include "k8slint.seed" .)}}}}
      {{{{$more := toString (add 100000 (mod (mul (div $seed 9) 123457) 899999))}}}}
      {{{{print (toString (add1 (mod $seed 9))) (repeat (last .) $more) | trunc (last .)}}}}
    {{{{end}}}}
    {{{{define "k8slint.integer"}}}}
      {{{{add (index . 3) (mod (include "k8slint.seed" .) (sub (last .) (index . 3)))}}}}
    {{{{end}}}}
    {{{{define "k8slint.uuid"}}}}
      {{{{printf "%s-aaaa-4aaa-aaaa-aaaaaaaaaaaa" (printf "a%07x" (mod (include "k8slint.seed" .) 268435456))}}}}
    {{{{end}}}}
    """.splitlines()
)


def failing_with_its_output(text: str, name: str) -> str:
    """`name` is the template's own, as Helm gives it."""
    output = f'include .Template.Name (set . "k8slint" true) | b64enc | print "{OUTPUT_FOLLOWS}"'
    is_first_run = f'and (kindIs "map" .) (not .k8slint) (eq (toString (.Template).Name) {json.dumps(name)})'
    return f"{{{{if {is_first_run}}}}}{{{{fail ({output})}}}}{{{{end}}}}" + text.removeprefix("\ufeff")


def as_installed(text: str, path: str, served_apis: int | None) -> str:
    """`served_apis` counts those that Helm is given. With None, Helm's own list of APIs stays."""
    if not _MAY_CHANGE.search(text):
        return text
    places = (crc32(f"{path} {number}".encode(errors="replace")) for number in count())

    def rewrite(action: re.Match[str]) -> str:
        body = action[2]
        if not _MAY_CHANGE.search(body) or body.lstrip().startswith("/*"):
            return action[0]
        pending: list[str] = [""]  # For each open parenthesis, what has to follow the command in it.

        def replace(token: re.Match[str]) -> str:
            word = token[0]
            if word == "(":
                pending.append("")
            elif word == "|" or word.startswith(")"):
                word, pending[-1] = pending[-1] + word, ""
                if token[0] != "|" and len(pending) > 1:
                    pending.pop()
            elif word in _RANDOM:
                word, pending[-1] = f"list $ . {next(places)}", f" | {_RANDOM[word]} "
            elif word == "uuidv4":
                word = f'(include "k8slint.uuid" (list $ . {next(places)}))'
            elif served_apis is not None and (use := _API_VERSIONS.fullmatch(word)):
                # Helm puts the given APIs after a list of its own, which has every API that Kubernetes ever served.
                word = f"(slice {use[1]} (sub (len {use[1]}) {served_apis})){use[2] or ''}"
            return _FIXED.get(word, word)

        return f"{{{{{action[1] or ''}{TOKEN.sub(replace, body)}{pending[0]}{action[3] or ''}}}}}"

    rewritten = ACTION.sub(rewrite, text)
    return rewritten + _HELPERS if '"k8slint.' in rewritten else rewritten
