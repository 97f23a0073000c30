"""A strict stand-in for the Bot API, which is also the conformance suite's driver."""

import json
import select
import threading
import time
from collections import defaultdict, deque
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, unquote

TOKEN = "123456789:AAtest-token_of_thirty_five_letters"
BOT = {"id": 123456789, "is_bot": True, "first_name": "Pet", "username": "pet_bot"}


class Refusal(Exception):
    def __init__(self, status, description, **parameters):
        self.status, self.body = status, {"ok": False, "error_code": status, "description": description}
        self.body |= {"parameters": parameters} if parameters else {}


def units(text):
    return len(text.encode("utf-16-le")) // 2


class FakeTelegram:
    owner, guest, stranger = "1001", "1002", "666"
    secrets = {"TELEGRAM_BOT_TOKEN": TOKEN}

    def __init__(self, port=0):
        self.updates, self.calls, self.sent, self.files = [], [], [], {}
        self.faults = defaultdict(deque)
        """For a method, what its next calls get: a `Refusal`, "drop" or "hang"."""
        self.refused, self.blocked_by = [], set()
        self.down = self.closed = False
        self.webhook = True
        self.changed = threading.Condition()
        self._ids, self._poll = count(500), None
        self.server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        self.server.telegram, self.server.handle_error = self, lambda *_: None
        self.base_url = f"http://127.0.0.1:{self.server.server_port}"
        self.settings = {"allowed_users": [int(self.owner), int(self.guest)], "base_url": self.base_url}
        threading.Thread(target=self.server.serve_forever, args=[0.05], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.changed:
            self.down = self.closed = True
            self.changed.notify_all()
        self.server.shutdown()
        self.server.socket.close()

    def table(self, **more):
        return "[plugins.telegram]\n" + "".join(
            f"{k} = {json.dumps(v)}\n" for k, v in (self.settings | more).items()
        )

    def attach_to(self, pet, extra="", **more):
        pet.home.secrets.write_text(f"TELEGRAM_BOT_TOKEN={TOKEN}\n")
        return pet.configure(f"{extra}\n{self.table(**more)}")

    def say(self, user, text=None, group=None, kind="message", **more):
        chat = {"id": group, "type": "supergroup"} if group else {"id": int(user), "type": "private"}
        message = {
            "message_id": next(self._ids),
            "date": int(time.time()),
            "chat": chat,
            "from": self._user(user),
        }
        self._push({kind: message | ({"text": text} if text else {}) | more})

    def press(self, user, label):
        message = [each for each in self.sent if "reply_markup" in each][-1]
        data = next(
            b["callback_data"] for b in message["reply_markup"]["inline_keyboard"][0] if b["text"] == label
        )
        press = {"id": str(next(self._ids)), "from": self._user(user), "chat_instance": "1", "data": data}
        self._push({"callback_query": press | {"message": message}})

    def file(self, data, **more):
        self.files[name := f"file{len(self.files)}"] = data
        return {"file_id": name, "file_unique_id": name, "file_size": len(data)} | more

    def received(self, chat):
        return [message["text"] for message in self.sent if message["chat"]["id"] == int(chat)]

    def ask(self, text=None, user=owner, **more):
        """The next message to that chat."""
        chat, before = int(more.get("group") or user), len(self.sent)
        self.say(user, text, **more)
        with self.changed:
            replies = self.changed.wait_for(
                lambda: [m for m in self.sent[before:] if m["chat"]["id"] == chat], 45
            )
        assert replies, f"no reply to {text!r}"
        return replies[0]["text"]

    def called(self, method):
        return [arguments for name, arguments in self.calls if name == method]

    @contextmanager
    def outage(self):
        with self.changed:
            self.down = True
            self.changed.notify_all()
        yield
        self.down = False

    def _user(self, user):
        return {"id": int(user), "is_bot": False, "first_name": f"User {user}"}

    def _push(self, update):
        with self.changed:
            self.updates.append({"update_id": next(self._ids)} | update)
            self.changed.notify_all()

    def answer(self, method, arguments):
        if method == "getUpdates":
            return self._updates(int(arguments.get("offset", 0)), int(arguments.get("timeout", 0)))
        if method == "getMe":
            return BOT
        if method == "getFile":
            if arguments["file_id"] not in self.files:
                raise Refusal(400, "Bad Request: invalid file_id")
            return {"file_id": arguments["file_id"], "file_unique_id": "x", "file_path": arguments["file_id"]}
        if method in ("sendMessage", "sendMessageDraft"):
            return self._send(arguments, draft=method != "sendMessage")
        self.webhook &= method != "deleteWebhook"
        if method in (
            "deleteWebhook",
            "sendChatAction",
            "setMyCommands",
            "answerCallbackQuery",
            "editMessageReplyMarkup",
        ):
            return True
        raise Refusal(404, "Not Found")

    def _updates(self, offset, timeout):
        if self.webhook:
            raise Refusal(409, "Conflict: can't use getUpdates method while webhook is active")
        with self.changed:
            self.updates[:] = [update for update in self.updates if update["update_id"] >= offset]
            self._poll = mine = object()
            self.changed.notify_all()
            self.changed.wait_for(lambda: self.updates or self.down or self._poll is not mine, timeout)
            if self._poll is not mine:
                raise Refusal(409, "Conflict: terminated by other getUpdates request")
            return self.updates[:100]

    def _send(self, arguments, draft):
        text, chat = arguments.get("text", ""), int(arguments["chat_id"])
        details = {
            key: json.loads(arguments[key]) for key in ("entities", "reply_markup") if key in arguments
        }
        buttons = details.get("reply_markup", {}).get("inline_keyboard", [[]])[0]
        if str(chat) in self.blocked_by:
            raise Refusal(403, "Forbidden: bot was blocked by the user")
        rules = {
            "message text is empty": text.strip(),
            "message is too long": units(text) <= 4096,
            "can't parse entities": all(
                0 < e["length"] <= units(text) - e["offset"] for e in details.get("entities", ())
            ),
            "BUTTON_DATA_INVALID": all(len(button["callback_data"].encode()) <= 64 for button in buttons),
            "drafts are for private chats": not draft or chat > 0,
        }
        for complaint in (complaint for complaint, holds in rules.items() if not holds):
            self.refused.append(complaint)
            raise Refusal(400, f"Bad Request: {complaint}")
        if draft:
            return True
        place = {"id": chat, "type": "private" if chat > 0 else "supergroup"}
        message = {
            "message_id": next(self._ids),
            "date": int(time.time()),
            "chat": place,
            "from": BOT,
            "text": text,
        }
        with self.changed:
            self.sent.append(message | details)
            self.changed.notify_all()
        return message | details


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm, wbufsize = "HTTP/1.1", True, 65536

    def log_message(self, *_):
        pass

    def do_GET(self):
        data = self.server.telegram.files.get(unquote(self.path).removeprefix(f"/file/bot{TOKEN}/"))
        self._reply(404 if data is None else 200, data or b"{}")

    def do_POST(self):
        telegram, (token, _, method) = self.server.telegram, self.path.removeprefix("/bot").partition("/")
        length = int(self.headers.get("content-length", 0))
        if len(raw := self.rfile.read(length)) < length:
            raise ConnectionResetError
        arguments = (
            json.loads(raw) if raw.startswith(b"{") else dict(parse_qsl(raw.decode(), keep_blank_values=True))
        )
        telegram.calls.append((method, arguments | {"at": time.perf_counter()}))
        fault = "drop" if telegram.down else telegram.faults[method] and telegram.faults[method].popleft()
        try:
            if isinstance(fault, Refusal):
                raise fault
            if token != TOKEN:
                raise Refusal(401, "Unauthorized")
            status, body = 200, {"ok": True, "result": fault or telegram.answer(method, arguments)}
        except Refusal as refusal:
            status, body = refusal.status, refusal.body
        if fault == "hang":
            select.select([self.connection], [], [], 60)
        if fault in ("drop", "hang") or (telegram.down and method == "getUpdates"):
            self.close_connection = True
        else:
            self._reply(status, json.dumps(body).encode())

    def _reply(self, status, body):
        self.send_response(status)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
