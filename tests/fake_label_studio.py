"""The few calls of Label Studio that Querist makes, for one project. tests/e2e drives the real one."""

import json
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from threading import RLock, Thread
from urllib.parse import parse_qsl, urlsplit

TOKEN, PERSONAL_TOKEN = "legacy-token-for-tests", "personal.token.for-tests"
PAGE = 7


def result(*choices):
    return [{"from_name": "label", "to_name": "text", "type": "choices", "value": {"choices": list(choices)}}]


def now():
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"


class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        fake, url = self.server.fake, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        call = f"{self.command} {url.path.removeprefix('/api/').rstrip('/')}"

        def act():
            with fake.lock:
                status, reply = fake.answer(
                    call, dict(parse_qsl(url.query)), body, self.headers["authorization"]
                )
                return status, json.dumps(reply).encode()

        fake.calls.append(call)
        if outcome := fake.faults.get(call, lambda act: act())(act):
            self.send_response(outcome[0])
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(outcome[1])

    do_GET = do_POST = do_PATCH = do_DELETE = handle_any

    def log_message(self, *_):
        pass


class FakeLabelStudio:
    """`faults` maps a call to a function that may run it, and returns a status and a body, or hangs up."""

    def __init__(self):
        self.project, self.tasks, self.webhooks, self.faults, self.calls = None, {}, {}, {}, []
        self.imports = None  # a dictionary makes it import in the background, as Enterprise does
        self.access, self.lock, self._ids = "first", RLock(), count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.fake, self._server.handle_error = self, lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def open_tasks(self):
        with self.lock:
            return [task for task in self.tasks.values() if not task["annotations"]]

    def documents(self):
        with self.lock:
            return [task["data"]["doc_id"] for task in self.tasks.values()]

    def annotate(self, task, *choices, user="ada", skip=False):
        """In place of that user's earlier annotation."""
        with self.lock:
            self.erase(task, user)
            annotation = {"id": next(self._ids), "created_username": f"A Name {user}@example.com, 7"}
            task["annotations"].append(
                annotation | {"was_cancelled": skip, "result": result(*choices), "updated_at": now()}
            )

    def erase(self, task, user="ada"):
        with self.lock:
            kept = [each for each in task["annotations"] if f" {user}@" not in each["created_username"]]
            task |= {"annotations": kept, "updated_at": now()}

    def add(self, task):
        with self.lock:
            id = next(self._ids)
            self.tasks[id] = {"meta": {}} | task | {"id": id, "annotations": [], "updated_at": now()}
            return id

    def finish_import(self, with_ids=True):
        """The latest. Its tasks bear the time at which its long transaction began."""
        with self.lock:
            job = self.imports[max(self.imports)]
            ids = [self.add(task) for task in job["tasks"]]
            if with_ids:
                job["task_ids"] = ids
                for id in ids:
                    self.tasks[id]["updated_at"] = "2000-01-01T00:00:00.000000Z"
            job["status"] = "completed"

    def answer(self, call, params, body, authorization):
        if call == "POST token/refresh" and body == {"refresh": PERSONAL_TOKEN}:
            return 200, {"access": self.access}
        if authorization not in (f"Token {TOKEN}", f"Bearer {self.access}"):
            return 401, {"detail": f"Invalid: {authorization}"}
        match call.replace("/", " ").split():
            case ["POST", "projects"]:
                self.project = body | {"id": 1}
                return 201, self.project
            case ["GET" | "PATCH", "projects", "1"] if self.project:
                self.project |= body or {}
                return 200, self.project
            case ["POST", "projects", "1", "import"] if self.imports is not None:
                id = next(self._ids)
                self.imports[id] = {"id": id, "status": "created", "tasks": body}
                return 201, {"import": id}
            case ["GET", "projects", "1", "imports", id] if int(id) in self.imports:
                return 200, self.imports[int(id)]
            case ["POST", "projects", "1", "import"]:
                return 201, {"task_ids": [self.add(task) for task in body]}
            case ["GET", "tasks"]:
                return 200, self._list(json.loads(params["query"]))
            case ["GET", "webhooks"]:
                return 200, list(self.webhooks.values())
            case ["POST", "webhooks"]:
                id = next(self._ids)
                return 201, self.webhooks.setdefault(id, body | {"id": id})
            case ["DELETE", kind, id] if getattr(self, kind).pop(int(id), None):
                return 200, None
        return 404, {}

    def _list(self, query):
        found = list(self.tasks.values())
        for item in query.get("filters", {}).get("items", ()):
            found = [task for task in found if task[item["filter"].split(":")[-1]] > item["value"]]
        if "selectedItems" in query:
            found = [task for task in found if task["id"] in query["selectedItems"]["included"]]
        wanted = self.project.get("maximum_annotations", 1)
        page = [task | {"is_labeled": len(task["annotations"]) >= wanted} for task in found[:PAGE]]
        return {"total": len(found), "tasks": page}
