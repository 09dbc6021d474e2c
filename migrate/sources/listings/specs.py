"""One requirement, as pip, conda or Poetry spell it. What its versions mean is left to `packaging`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import unquote

from packaging.specifiers import InvalidSpecifier, Specifier, SpecifierSet
from packaging.utils import canonicalize_name

from torch_migrate.sources.listings.model import Entry, Form, Span

_NAME = r"(?P<name>\w[\w.-]*)"
_EXTRAS = r"(?:[ \t]*\[[^\]]*\])?"
_MARKER = r"(?:\s*;\s*(?P<marker>.*))?"
_CLAUSE = r"(?:={1,3}|~=|!=|[<>]=?)[ \t]*[\w.*+!-]+"  # pip refuses a single `=`, but it is a common slip.
_PIP = re.compile(rf"{_NAME}{_EXTRAS}(?P<versions>(?:[ \t]*\(?{_CLAUSE}(?:[ \t]*,[ \t]*{_CLAUSE})*\)?)?){_MARKER}")
_NAMED_URL = re.compile(rf"{_NAME}{_EXTRAS}(?P<versions>\s*@\s*(?P<url>\S*/\S*)){_MARKER}")
_BARE_URL = re.compile(rf"(?P<name>(?:(?:-e|--editable)[\s=]+)?(?P<url>[^\s;]+))(?P<versions>){_MARKER}")
_CONDA = re.compile(rf"(?:[\w./:-]+::)?{_NAME}(?P<versions>(?:[ \t]*[=<>!~][^;]*|[ \t]+[\d*][^;]*)?)")
_ARCHIVE = re.compile(r"(?P<name>[A-Za-z][\w.-]*?)-(?P<version>\d[\w.+]*?)(?:-[\w.-]+\.whl|\.tar\.gz|\.zip)")
_REPOSITORY = re.compile(r"\w+\+.*/(?P<owner>[\w.-]+)/(?P<name>[\w.-]+?)(?:\.git)?/?(?:@(?P<tag>[^#]*))?(?:#.*)?")
_LOOSE_CLAUSE = re.compile(r"(?P<operator>===?|~=|!=|[<>]=?|[=^~]|)\s*v?(?P<release>\d+(?:\.\d+)*)[^,|\s]*")

_TORCH_REPOSITORIES = {"pytorch": "torch", "vision": "torchvision", "text": "torchtext", "audio": "torchaudio"}
_TORCH_NAMES = re.compile(r"(?:py)?(torch(?:vision)?)(?:-cpu|-gpu)?")
_PYPI_NAMES = {
    "matplotlib-base": "matplotlib",
    "msgpack-python": "msgpack",
    "opencv": "opencv-python",
    "opencv3": "opencv-python",
    "py-opencv": "opencv-python",
    "pytables": "tables",
    "python-graphviz": "graphviz",
    "python-lmdb": "lmdb",
}


def normalised(name: str, form: Form = Form.PIP) -> str:
    canonical: str = canonicalize_name(name)
    if torch := _TORCH_NAMES.fullmatch(canonical):
        return torch[1]
    if form is Form.CONDA:
        return _PYPI_NAMES.get(canonical, canonical)
    return canonical


def pip_entry(text: str, span: Span, item: Span | None) -> Entry | None:
    """None if that part of the text is no requirement, or an address that names no package."""
    is_archive = text[span.start : span.end].endswith((".whl", ".tar.gz", ".zip"))
    if not is_archive and (match := _PIP.fullmatch(text, *span)):
        return _entry(match, match["name"], versions_of(match["versions"]), item)
    if match := _NAMED_URL.fullmatch(text, *span):
        return _entry(match, match["name"], _in_address(match["url"])[1], item, match["url"])
    if match := _BARE_URL.fullmatch(text, *span):
        name, versions = _in_address(match["url"])
        if name:
            return _entry(match, name, versions, item, match["url"])
    return None


def conda_entry(text: str, span: Span, item: Span | None) -> Entry | None:
    match = _CONDA.fullmatch(text, *span)
    if not match:
        return None
    without_build = re.split(r"(?<=[\w*])[= ](?=[\w*])", match["versions"].strip())[0]
    return Entry(
        name=normalised(match["name"], Form.CONDA),
        written=match["name"],
        versions=versions_of(without_build),
        form=Form.CONDA,
        name_span=Span(span.start, match.end("name")),
        versions_span=Span(*match.span("versions")),
        item=item,
    )


def table_entry(text: str, name: str, name_span: Span, versions_span: Span, item: Span | None = None) -> Entry:
    versions = versions_of(text[versions_span.start : versions_span.end])
    return Entry(normalised(name), name, versions, Form.TABLE, name_span, versions_span, item)


def versions_of(spec: str) -> SpecifierSet:
    """Of alternatives, which only conda and Poetry have, the last."""
    last = spec.rpartition("|")[2]
    return SpecifierSet(",".join(clause for match in _LOOSE_CLAUSE.finditer(last) for clause in _standard(match)))


def _standard(clause: re.Match[str]) -> Iterator[str]:
    """As PEP 440 has it. A version that it does not allow, such as `0.1.12_2` or `1.0.2l`, keeps only its numbers."""
    operator, release = clause["operator"], clause["release"]
    numbers = [int(number) for number in release.split(".")]
    if operator in ("", "="):
        yield f"=={release}.*"
    elif operator in ("^", "~"):
        fixed = numbers[:1] if operator == "^" and numbers[0] else numbers[:2]
        yield f">={release}"
        yield "<" + ".".join(map(str, [*fixed[:-1], fixed[-1] + 1]))
    else:
        try:
            yield str(Specifier(clause[0].rstrip(")").replace("===", "==").partition("+")[0]))
        except InvalidSpecifier:
            yield operator.replace("~=", ">=").replace("===", "==") + release


def _entry(match: re.Match[str], name: str, versions: SpecifierSet, item: Span | None, url: str = "") -> Entry:
    spans = Span(*match.span("name")), Span(*match.span("versions"))
    return Entry(normalised(name), name, versions, Form.PIP, *spans, item, match["marker"] or "", url)


def _in_address(url: str) -> tuple[str, SpecifierSet]:
    """The package and the version that an address shows, as far as it does."""
    url = unquote(url)
    file = re.split(r"[/\\]", re.split("[#?]", url)[0])[-1]
    if archive := _ARCHIVE.fullmatch(file):
        return archive["name"], versions_of("==" + archive["version"])
    name, tag = "", ""
    if repository := _REPOSITORY.fullmatch(url):
        name, tag = repository["name"], repository["tag"] or ""
        if repository["owner"] == "pytorch":
            name = _TORCH_REPOSITORIES.get(name, name)
    if egg := re.search(r"[#&]egg=([A-Za-z](?:[\w.]|-(?!\d))*)", url):
        name = egg[1]
    if re.fullmatch(r"v?\d+(\.\d+)+", tag):
        return name, versions_of("==" + tag)
    return name, SpecifierSet()
