"""Known crawlers, from the list that the `crawler-user-agents` project maintains."""

import re
from functools import cache

# Apps that people use send the names of HTTP libraries, and of the chat apps whose built-in browser they are in.
_ALSO_PEOPLE = {"http-library", "social-preview"}
_SAYS_SO = re.compile("bot|crawl|spider|scrap|preview|externalhit", re.IGNORECASE)


@cache
def pattern() -> str:
    from crawleruseragents import CRAWLER_USER_AGENTS_DATA  # here, since it reads the list as it is imported

    return "|".join(
        entry["pattern"]
        for entry in CRAWLER_USER_AGENTS_DATA
        if _ALSO_PEOPLE.isdisjoint(entry.get("tags", ())) or _SAYS_SO.search(entry["pattern"])
    )
