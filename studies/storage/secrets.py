"""Our passwords and tokens, which a run neither gets nor may leave in its stored output."""

import os
import re
from urllib.parse import unquote

PASSWORDS = ("BANDSWEEP_DB", "BANDSWEEP_DASHBOARD_PASSWORD", "PGPASSWORD")  # not for workers
SECRETS = (*PASSWORDS, "RAY_AUTH_TOKEN")


def redacted(text: str, url: str) -> str:
    urls = f"{url} {os.environ.get('BANDSWEEP_DB', '')}"
    found = [*re.findall(r"://[^:/@]*:([^@]+)@", urls), *re.findall(r"password=([^&\s]+)", urls)]
    found += [*map(unquote, found), *(os.environ.get(name, "") for name in SECRETS[1:])]
    for secret in sorted(filter(None, found), key=len, reverse=True):
        text = text.replace(secret, "[hidden]")
    return text
