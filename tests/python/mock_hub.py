"""The hub's endpoints for data sets, as huggingface_hub calls them, on a loopback port."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

PAGE = 2


def blob_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def tree_entry(path, content):
    entry = {"type": "file", "path": path, "size": len(content), "oid": blob_id(content)}
    if path.endswith(".parquet"):
        entry["lfs"] = {"oid": hashlib.sha256(content).hexdigest(), "size": len(content), "pointerSize": 130}
    return entry


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {**headers, "Content_Length": len(body)}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_GET(self):
        hub, url = self.server, urlsplit(self.path)
        hub.requests += 1
        parts = re.fullmatch(
            r"(?:/api/models|(?:/api)?/datasets)?/([^/]+/[^/]+)/(revision|tree|resolve)/([^/]+)/?(.*)", url.path
        )
        if not parts or parts[1] not in hub.branches:
            return self.answer(401, X_Error_Code="RepoNotFound")
        name, endpoint, revision, path = map(unquote, parts.groups())
        commit = hub.branches[name].get(revision, revision)
        if commit not in hub.commits:
            return self.answer(404, X_Error_Code="RevisionNotFound")
        if endpoint == "revision":
            return self.answer(200, json.dumps({"id": name, "sha": commit}).encode())
        if endpoint == "tree":
            return self.list_files(hub.commits[commit], url)
        return self.send_file(commit, path)

    do_HEAD = do_GET

    def list_files(self, files, url):
        folders = sorted({path.rpartition("/")[0] for path in files} - {""})
        entries = [{"type": "directory", "path": path, "oid": "0" * 40, "size": 0} for path in folders]
        entries += [tree_entry(*file) for file in files.items()]
        start = int(parse_qs(url.query).get("cursor", [0])[0])
        following = f'<{self.server.url}{url.path}?recursive=true&cursor={start + PAGE}>; rel="next"'
        links = {"Link": following} if start + PAGE < len(entries) else {}
        self.answer(200, json.dumps(entries[start : start + PAGE]).encode(), **links)

    def send_file(self, commit, path):
        content = self.server.commits[commit].get(path)
        if content is None:
            return self.answer(404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)
        if self.command == "GET":
            self.server.downloads.append(path)
        entry = tree_entry(path, content)
        return self.answer(200, content, X_Repo_Commit=commit, ETag=f'"{entry.get("lfs", entry)["oid"]}"')

    def log_message(self, *_):
        pass


class MockHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.branches, self.commits, self.downloads, self.requests = {}, {}, [], 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)

    def push(self, name, files, branch="main"):
        """Returns the commit."""
        commit = blob_id(repr(files).encode())
        self.commits[commit] = files
        self.branches.setdefault(name, {})[branch] = commit
        return commit
