"""Functions that the widget tests share."""

import re
from html import unescape


def get_text(html):
    """Get the visible text of an HTML string or of a panel."""
    html = getattr(html, "html", html)
    return unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]+>", "", html))


def upload_files(button, files):
    """Send `files`, a mapping from names to bytes, as the browser does."""
    button.receive_message({"event": "begin"})
    for name, content in files.items():
        for chunk in content[:100], content[100:]:
            button.receive_message({"event": "chunk", "name": name}, chunk)
    button.receive_message({"event": "end"})


def get_tab_text(workbench, tab):
    """Open `tab`, and get the visible text of its panel."""
    workbench.tab = tab
    return get_text(workbench[tab].panel)
