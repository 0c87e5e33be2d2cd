"""A program that gives one notice to Apprise. It reads JSON, and prints why the notice was not sent.

It is a process of its own, because Apprise logs tokens, and because only a kill ends a send for sure.
"""

from __future__ import annotations

import json
import sys
from typing import Any

BAD_URL = "Apprise does not accept the URL"


def _refusal(answer: Any) -> str | None:
    """DingTalk and WeCom refuse with status 200 and a code in the body, which Apprise does not read."""
    if not answer.ok:
        return f"the service answered with status {answer.status_code}"
    try:
        code = answer.json()["errcode"]
    except (ValueError, LookupError, TypeError):
        return None
    return f"the service refused it with errcode {code}" if code and isinstance(code, int) else None


def deliver(url: str, notice: list[str] | None) -> str:
    """Returns the trouble, in words that have nothing of the URL. Without a notice, it only checks the URL."""
    try:
        import apprise
        import requests
    except ImportError:
        return f"Apprise is not installed. Run: {sys.executable} -m pip install apprise"
    service, client = apprise.Apprise.instantiate(url), apprise.Apprise()
    if not (service and client.add(service)):
        return BAD_URL
    if not notice:
        return ""
    answers, send = [], requests.Session.send

    def watched(session: Any, *arguments: Any, **options: Any) -> Any:
        answers.append(send(session, *arguments, **options))
        return answers[-1]

    requests.Session.send = watched  # type: ignore[method-assign,assignment]
    title, body, mood = notice
    is_sent = client.notify(title=title, body=body, notify_type=mood, body_format="text")
    return (answers and _refusal(answers[-1])) or ("" if is_sent else "the service was not reached, or refused it")


if __name__ == "__main__":
    print(deliver(*json.load(sys.stdin)))
