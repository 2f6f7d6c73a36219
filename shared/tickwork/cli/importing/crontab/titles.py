"""What to call a job, from its command."""

import re
from pathlib import PurePosixPath

_WRAPPERS = re.compile(
    r"cd|test|sleep|exec|env|nice|ionice|flock|timeout|chronic|nohup|sudo|source|bundle|node|ruby|perl"
    r"|(ba|z)?sh|(php|python)[\d.]*"
)
_TAKE_A_PATH = ("cd", "test", "flock", "source", ".", "[")
_ADDRESS = re.compile(r"\b(?:curl|wget)\b.*?https?://(?:[^\s/]*@)?([^\s/:?]*)[^\s/?]*([^\s?]*)")
# Letters only: a word that may be a token, such as the last part of an address, does not go into a name.
_PLAIN = re.compile(r"[A-Za-z][a-z_:.-]{1,39}")
_ARGUMENT = re.compile(r"[A-Za-z][a-z_:.-]{0,39}[0-9]{0,4}")
_EXTENSION = re.compile(r"\.(?:(?:ba)?sh|py|php|[cm]?js|ts|rb|pl|jar|ya?ml|json|conf|sql)$")
_MODULE = re.compile(r"\bpython[\d.]* +(?:-\w+ +)*?-m +([\w.]+)( +\S+)?")
_SAYS_NOTHING = ("bin", "sbin", "usr", "local", "opt", "dev", "null", "http:", "https:")


def title_of(text: str) -> str:
    """From a command's words, without credentials. Empty if none of them suits a name."""
    if address := _ADDRESS.search(text):
        parts = [PurePosixPath(each).stem for each in address[2].split("/") if _PLAIN.fullmatch(each)]
        return " ".join(parts[-2:]) or address[1] or "request"
    if module := _MODULE.search(text):
        return " ".join([module[1], *filter(_PLAIN.fullmatch, (module[2] or "").split())])
    words, skip = text.split(), False
    for index, word in enumerate(words):
        name = PurePosixPath(word).name
        if word.startswith("-") or "=" in word:
            continue
        if not skip and re.match(r"[A-Za-z_]", name) and not _WRAPPERS.fullmatch(name) and word[0] != "$":
            return " ".join([PurePosixPath(name).stem, *filter(_PLAIN.fullmatch, words[index + 1 : index + 2])])
        if not skip and word.startswith("$") and "/" in word:
            return PurePosixPath(name).stem
        skip = (name or word) in _TAKE_A_PATH
    return ""


def qualifier_of(text: str, title: str) -> str:
    """The last two words that the title lacks. They depend on this command alone, so other lines do not change them."""
    words = (_EXTENSION.sub("", each) for each in re.split(r"[\s/=?&]+", text))
    known = {*title.split(), *_SAYS_NOTHING, "curl", "wget"}
    kept = [each for each in words if _ARGUMENT.fullmatch(each) and each not in known and not _WRAPPERS.fullmatch(each)]
    return " ".join(kept[-2:])
