"""`serve` answers its user, and lets nobody else in: test_serve.py PROGRAM"""

import http.client
import json
import socket
import subprocess
import unittest
from pathlib import Path
from urllib.parse import urlparse

from labelled import LAYERS, RUN, Labelled, answer
from planted import PROGRAM
from served import served

JSON = {"Content-Type": "application/json"}


class Serve(Labelled):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        Path(RUN, "report/assets/report.js").write_text("of another build")
        Path(RUN, ".mechgraph").unlink()
        cls.printed = cls.enterClassContext(served("set"))
        cls.port = cls.printed["port"]
        cls.root = urlparse(cls.printed["address"]).path.removesuffix("report/index.html")
        cls.own = f"{cls.root}{LAYERS[0]}/report/"

    def ask(self, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        self.addCleanup(connection.close)
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read()

    def call(self, **request):
        status, body = self.ask(self.own + "live", json.dumps(request), JSON)
        self.assertEqual(status, 200)
        return json.loads(body)

    def test_it_serves_each_members_report_and_answers_as_the_commands_do(self):
        self.assertEqual(self.ask(self.root + "report/index.html"), (200, Path("set/report/index.html").read_bytes()))
        self.assertIn(f"ssh -N -L {self.port}:127.0.0.1:{self.port} ", self.printed["tunnel"])
        script = self.ask(self.own + "assets/report.js")[1]
        self.assertTrue(script.endswith(Path("set/report/assets/report.js").read_bytes()))
        tokens = answer("probe", RUN, "die Straße")["tokens"]
        feature = tokens[1]["features"][0]["feature"]
        expected = [sum(each["value"] for each in token["features"] if each["feature"] == feature) for token in tokens]
        self.assertEqual(
            self.call(call="feature", prompt="die Straße", options={"feature": feature})["values"], expected
        )
        steered = self.call(call="steer", prompt="die", options={"feature": feature, "strength": [1, 2]})
        command = answer("steer", RUN, "die", "--feature", feature, "--strength", "1,2", "--threads", 1)
        self.assertEqual(steered["continuations"], command["continuations"])

    def test_a_bad_call_gets_its_cause_and_names_no_file(self):
        for request, cause in [
            ({"call": "shell"}, "no call"),
            ({"call": "steer", "prompt": "a", "options": {"feature": 1, "file": "texts/a.jsonl"}}, "file"),
            ({"call": "steer", "prompt": 3, "options": {"family": 0}}, "neither a text"),
            ({"call": "feature", "prompt": "a", "options": {"feature": [[1]]}}, "feature"),
            ({"call": "rename", "member": "../set", "options": {"feature": 1, "name": "x"}}, "no member"),
            ({"call": "attribute", "prompt": "a"}, "transcoder"),
        ]:
            found = self.call(**request)
            self.assertEqual(found["kind"], "input", found)
            self.assertIn(cause, found["error"])
        for body in (b"[" * 100_000, b"\xff", b"3"):
            self.assertEqual(json.loads(self.ask(self.own + "live", body, JSON)[1])["kind"], "input")

    def test_without_the_token_or_from_another_site_nothing_is_given_or_done(self):
        page, rename = self.own + "index.html", json.dumps({"call": "rename", "options": {"feature": 1, "name": "x"}})
        for start in ("/", f"/{'0' * 32}/", self.root[:-2] + "/", self.root[:-1]):
            self.assertEqual(self.ask(page.replace(self.root, start))[0], 403)
            self.assertEqual(self.ask(self.own.replace(self.root, start) + "live", rename, JSON)[0], 403)
        foreign = [{"Host": host} for host in (f"a.example:{self.port}", "localhost.a.example", "localhost:1@a", "")]
        foreign += [{"Origin": origin} for origin in ("http://a.example", "null", f"http://127.0.0.1:{self.port + 1}")]
        for headers in foreign:
            self.assertEqual(self.ask(page, headers=headers)[0], 403, headers)
            self.assertEqual(self.ask(self.own + "live", rename, JSON | headers)[0], 403, headers)
        self.assertEqual(self.ask(self.own + "live", rename, {"Content-Type": "text/plain"})[0], 415)
        self.assertFalse(Path(RUN, "names.csv").exists())
        tunnelled = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
        self.assertEqual(self.ask(page, headers=tunnelled)[0], 200)

    def test_it_listens_on_loopback_alone_and_shares_its_port_with_nobody(self):
        sockets = [
            line.split() for name in ("tcp", "tcp6") for line in Path("/proc/net", name).read_text().splitlines()
        ]
        listening = [row[1] for row in sockets if row[1].endswith(f":{self.port:04X}") and row[3] == "0A"]
        self.assertEqual(listening, [f"0100007F:{self.port:04X}"])
        second = subprocess.run([PROGRAM, "serve", "set", "--port", str(self.port)], capture_output=True, timeout=60)
        self.assertEqual((second.returncode, b"is not free" in second.stderr), (2, True))

    def test_no_path_leaves_the_report(self):
        Path(RUN, "secret.js").write_text("secret")
        Path(RUN, "report/notes.txt").write_text("secret")
        Path(RUN, "report/data/link.js").symlink_to("../../secret.js")
        self.addCleanup(Path(RUN, "report/data/link.js").unlink)
        within = ["../secret.js", "data/../../secret.js", "data/%2e%2e/%2e%2e/secret.js", "data/..%2f..%2fsecret.js"]
        within += [
            "data/link.js",
            "notes.txt",
            "data/",
            "",
            "data/site.js%00.js",
            str(Path(RUN, "secret.js").resolve()),
        ]
        for path in [self.own + each for each in within] + [
            f"{self.root}{LAYERS[0]}/summary.json",
            self.root + "set.json",
        ]:
            self.assertIn(self.ask(path)[0], (400, 404), path)

    def test_an_oversized_request_is_refused(self):
        with socket.create_connection(("127.0.0.1", self.port), timeout=60) as client:
            head = f"POST {self.own}live HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            client.sendall(f"{head}Content-Length: {2 << 20}\r\n\r\n".encode() + b" " * (2 << 20))
            self.assertIn(b" 413 ", client.recv(100))
        self.assertEqual(self.ask(self.own + "a" * 10_000)[0], 414)

    def test_clients_that_stall_hold_nobody_up_and_are_dropped(self):
        clients = [self.enterContext(socket.create_connection(("127.0.0.1", self.port), timeout=60)) for _ in range(20)]
        for number, client in enumerate(clients):
            half = f"POST {self.own}live HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n" + "\r\n{" * (number % 2)
            client.sendall(half.encode())
        self.assertIn("values", self.call(call="feature", prompt="a", options={"feature": 0}))
        for client in clients:
            self.assertNotIn(b" 200 ", client.makefile("rb").read())


if __name__ == "__main__":
    unittest.main()
