"""Enter the points and comments for the written answers in a browser, after `tools.grade`.

python -m tools.written SUBMISSIONS
"""

import argparse
import json
import os
import secrets
import threading
import webbrowser
from datetime import UTC, datetime
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from tools.marking import results, stored


class Desk(ThreadingHTTPServer):
    """Serves the page to this machine alone, under an address that no other page can guess."""

    def __init__(self, submissions: Path) -> None:
        self.submissions = submissions.resolve()
        self.folder = stored.newest_folder(self.submissions)
        self.marked = stored.read(stored.Marked, self.folder / stored.MARKED)
        answers = (stored.answers_of(self.marked, each) for each in self.marked.submissions)
        self.most = {x.key: x.item.points for each in answers for x in each}
        self.entries()  # so that a damaged file is reported here, and not to the browser
        self.writing = threading.Lock()
        self.secret = secrets.token_urlsafe()
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}/{self.secret}/"

    def entries(self) -> dict[str, stored.Entry]:
        """They are read afresh, since the same class may be open twice."""
        return stored.entries_for(self.marked, self.folder.parent)

    def enter(self, key: str, points: float | None, comment: str) -> None:
        """Store one entry at once."""
        entry = stored.Entry(points=points, comment=comment, time=datetime.now(UTC))
        if (entry.points or 0) > self.most[key]:
            raise ValueError(f"The most is {self.most[key]}.")
        stored.save_entries(self.folder, self.entries() | {key: entry})

    def finish(self) -> Path:
        """Write the results. Any late work that was marked meanwhile is among them."""
        newest = stored.newest_folder(self.submissions) / stored.MARKED
        return results.write_results(self.submissions, stored.read(stored.Marked, newest))


class Handler(SimpleHTTPRequestHandler):
    """The page, its scripts, and its two requests."""

    server: Desk

    def asked_for(self) -> str | None:
        """What follows the secret in the address."""
        secret, _, rest = self.path.lstrip("/").partition("/")
        return (
            rest if secrets.compare_digest(secret.encode(), self.server.secret.encode()) else None
        )

    def send_head(self) -> Any:
        rest, desk = self.asked_for(), self.server
        if rest == "":
            return self.reply(200, results.page_of(desk.marked, desk.entries(), editable=True))
        if rest and rest.startswith("scripts/"):
            self.directory, self.path = str(desk.folder / "scripts"), rest.removeprefix("scripts")
            return super().send_head()
        return self.send_error(404)

    def do_POST(self) -> None:
        rest = self.asked_for()
        if rest not in ("enter", "finish"):
            return self.send_error(404)
        try:
            given = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            with self.server.writing:
                if rest == "enter":
                    self.server.enter(**given)
                out = self.server.finish() if rest == "finish" else ""
        except (ValueError, KeyError, TypeError, OSError, SystemExit) as error:
            return self.reply(400, str(error), "plain")
        self.reply(200, str(out), "plain")
        if rest == "finish":
            self.server.shutdown()

    def reply(self, status: int, text: str, kind: str = "html") -> None:
        """Send some text, which the browser must not keep."""
        self.send_response(status)
        self.send_header("Content-Type", f"text/{kind}; charset=utf-8")
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Length", str(len(content := text.encode("utf-8", "replace"))))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *details: Any) -> None:
        """The terminal is for the results."""


def main() -> None:
    """Open the page, and wait until its button is pressed."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("submissions", nargs="?", default=os.environ.get("SUBMISSIONS"))
    if not (given := parser.parse_args().submissions):
        raise SystemExit("Name the folder of notebooks, as in: make written SUBMISSIONS=handed-in")
    with Desk(Path(given).expanduser()) as desk:
        print(f"The answers are at {desk.address}")
        print(
            "Each entry is saved as you type. Press Finish there, or Ctrl-C to pause.", flush=True
        )
        threading.Thread(target=webbrowser.open, args=[desk.address], daemon=True).start()
        try:
            desk.serve_forever()
        except KeyboardInterrupt:
            print("\nYour entries are saved. They reach the gradebook when you press Finish.")


if __name__ == "__main__":
    main()
