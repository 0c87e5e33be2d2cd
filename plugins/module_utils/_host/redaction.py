"""Takes secrets out of free text, such as a log's line, before it leaves the host."""

from __future__ import annotations

import re

_WORD = (
    r"(?<!by)pass(?!through|ed\b|ive)|pwd|pw\b|secret|token|(?<!_p)key(?!board|map)|cred|auth|(?<!syn)cookie|psk"
    r"|(?<![a-z])[as]k(?![a-z])|licen[sc]e|webhook|密码|口令|密钥"
)
_NAME = rf"[\w.-]{{0,60}}(?:{_WORD})[\w.-]{{0,40}}"
_QUOTED = r"""\\?"[^"]*"?|'[^']*'?"""
# Each pattern's first group stays.
_SECRETS = [
    re.compile(pattern)
    for pattern in (
        r"(-----BEGIN )[\s\S]*",
        # A password may itself hold a slash or an at sign.
        r"(://)\S*(?=@)",
        r"(://[^\s?]{0,200}\?)[^\s\"']+",
        r"""(?<![\w.-])([\w.-]+:)(?!//)[^\s"']+(?=@[\w\[])""",
        r"(?i)(\b(?:bearer|basic) +)\S+",
        rf"""(?i)((?<![\w.-]){_NAME}(?:\\?["'])? *[=:\uff1a] *)(?:{_QUOTED}|\S+)""",
        rf"(?i)((?:--{_NAME}|\b(?:password|passwd|passphrase|secret|token)(?: is)?| -p) +)(?:{_QUOTED}|\S+)",
        r"((?<!\S)-p(?=[^\s-]{4})|(?<!\S)(?:-u|--user) +[^\s:]+:)\S+",
        # Long words that look random: keys, signed tokens, and kubeadm's tokens.
        r"()(?<![\w+-])(?=[\w+-]*\d)(?=[\w+-]*[a-z])(?=[\w+-]*[A-Z])(?![\w+-]*(?:Ascend|_\d))[\w+-]{20,}[\w+/=.-]*",
        r"()\b(?:[0-9A-Za-z]{32,}|AKIA\w{16}|(?:hf|gh[pousr]|sk|glpat|xox\w)[_-][\w-]{12,}|[a-z0-9]{6}\.[a-z0-9]{16}\b)",
    )
]
# It bounds the patterns' time.
_MAX_CHARACTERS = 2000


def redacted(text: str) -> str:
    """Returns the start of the text, with *** for all that looks like a secret. In doubt, it hides too much."""
    text = text[:_MAX_CHARACTERS]
    for secret in _SECRETS:
        text = secret.sub(r"\1***", text)
    return text
