"""Finds what a trap cannot see in a script's text: the members of pipelines, `set` commands and jobs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"(?P<skip>[^\S\n]+|\\\n|(?<![^\s;&|(])\#.*)|(?P<quiet>2>>?[ \t]*['\"]?/dev/null['\"]?)"
    r"|<<<|<<-?[ \t]*(?P<heredoc>(?:'[^'\n]*'|\"[^\"\n]*\"|[^\s'\";&|<>()])+)"
    r"|(?P<end>&&|\|\||[;\n]|&(?!>))|(?P<pipe>\|&?)"
    r"|(?P<open>[$<>]?\(|[`\"])|(?P<close>\))|[<>]&|\$'(?:[^'\\]|\\[\s\S])*'|'[^']*'"
    r"|\$\{(?:[^{}\n]|\{[^{}\n]*\})*\}|(?:\\.|\$\#|[^\s\\'\"`$<>()|&;])+|."
)
_QUOTED_TOKEN = re.compile(r"(?P<open>\$\(|[`\"])|(?P<skip>\$\{[^{}(\n]*\}|[^\\$`\"]+|\\?[\s\S])")
_FUNCTION = re.compile(r"\bfunction[ \t]+([\w:.-]+)|(?<![\w:.-])([\w:.-]+)[ \t]*\(\)")
_BLOCKS = {"{": "}", "if": "fi", "case": "esac", "for": "done", "select": "done", "while": "done", "until": "done"}
_BEFORE_A_COMMAND = {"then", "elif", "else", "do", "!", "time"}
# Far beyond real scripts. Some tokens cost time for each open level.
_MAX_DEPTH = 100


@dataclass
class Command:
    word: str = ""
    is_quiet: bool = False
    is_block: bool = False


@dataclass
class Pipeline:
    """One or more commands. Bash reports a pipeline at a line within `spans`, which exclude the bodies of blocks."""

    spans: list[tuple[int, int]] = field(default_factory=list)
    commands: list[Command] = field(default_factory=lambda: [Command()])
    is_substituted: bool = False


@dataclass
class _Level:
    """The script itself, or an open block, substitution or pair of double quotes."""

    closer: str
    is_substitution: bool = False
    is_data: bool = False
    """Arithmetic or an array, which holds no commands."""
    pipeline: Pipeline = field(default_factory=Pipeline)
    substituted: list[Pipeline] = field(default_factory=list)
    """The pipelines inside the command substitutions of `pipeline`."""


class Outline:
    def __init__(self, script: str) -> None:
        self.functions = {keyword or plain for keyword, plain in _FUNCTION.findall(script)}
        self.pipelines: list[Pipeline] = []
        self.set_commands: list[int] = []
        """The offset after each word `set`."""
        self.jobs: list[int] = []
        """The offset after each `&` that starts a job, unless the job discards its errors."""
        self._levels = [_Level("")]
        self._line = 1
        for token in self._tokens(f"{script}\n"):
            self._read(token)
            if len(self._levels) > _MAX_DEPTH:
                break

    def _tokens(self, script: str) -> Iterator[re.Match[str]]:
        offset = 0
        heredocs: list[str] = []
        while token := (_QUOTED_TOKEN if self._levels[-1].closer == '"' else _TOKEN).match(script, offset):
            offset = token.end()
            if token.lastgroup == "heredoc":
                heredocs.append(re.sub(r"['\"\\]", "", token["heredoc"]))
            elif token[0] == "\n" and token.lastgroup == "end":
                for word in heredocs:
                    if last := re.compile(rf"^\t*{re.escape(word)}\n", re.MULTILINE).search(script, offset):
                        offset = last.end()
                heredocs.clear()
            self._line += script.count("\n", token.start(), offset - 1)
            yield token
            self._line += script[offset - 1] == "\n"

    def _read(self, token: re.Match[str]) -> None:
        text, kind, level = token[0], token.lastgroup, self._levels[-1]
        command = level.pipeline.commands[-1]
        if kind == "skip" or (not command.word and (kind == "end" or text in _BEFORE_A_COMMAND)):
            return
        if text == level.closer and (kind or not command.word):
            self._end_pipeline()
            self._levels.pop()
            outer = self._levels[-1]
            if level.is_substitution:
                self._touch(outer.pipeline)
            else:
                outer.pipeline.spans.append((self._line, self._line))
            return
        self._touch(level.pipeline)
        if text == "&" and token.string[token.end()].isspace():
            self._add_job(token.end())
        if kind in ("end", "close"):  # A `)` that closes nothing ends a pattern of `case`.
            self._end_pipeline()
        elif kind == "pipe":
            level.pipeline.commands.append(Command())
        elif kind == "quiet":
            command.is_quiet = True
        elif text == "(" or (text in _BLOCKS and (not command.word or command.is_block or command.word == "function")):
            command.word, command.is_block = text, True
            is_data = token.string.endswith(("((", "=("), 0, token.end())
            self._levels.append(_Level(_BLOCKS.get(text, ")"), is_data=is_data))
        else:
            if text == "set" and not command.word and not level.is_data:
                self.set_commands.append(token.end())
            command.word = command.word or text
            if kind == "open":
                self._levels.append(_Level(text if text in '`"' else ")", is_substitution=True))

    def _add_job(self, offset: int) -> None:
        is_quiet = any(command.is_quiet for command in self._levels[-1].pipeline.commands)
        if not is_quiet and not any(level.is_data for level in self._levels):
            self.jobs.append(offset)

    def _touch(self, pipeline: Pipeline) -> None:
        first = pipeline.spans.pop()[0] if pipeline.spans else self._line
        pipeline.spans.append((first, self._line))

    def _end_pipeline(self) -> None:
        level = self._levels[-1]
        ended, level.pipeline = level.pipeline, Pipeline()
        if not ended.spans or level.closer == '"':
            return
        self.pipelines.append(ended)
        if around := next((n for n, each in enumerate(self._levels) if each.is_substitution), None):
            self._levels[around - 1].substituted.append(ended)
        if len(self._levels) > 1 and ended.commands[-1].is_block:  # Its redirections get the line of an outer block.
            self._levels[-2].substituted += level.substituted
            level.substituted = []
        # Bash numbers the lines of a substitution onwards from any line of the command that holds it.
        first, last = ended.spans[0][0], ended.spans[-1][1]
        has_blocks = any(command.is_block for each in level.substituted for command in each.commands)
        for earlier, inner in enumerate(level.substituted):
            added = 2 * len(level.substituted) if has_blocks else min(earlier, last - first)
            inner.spans, inner.is_substituted = [(first, last + added)], True
        level.substituted = []
