"""Takes duebell's signed events on 127.0.0.1, as a link to a record system would.

It needs `pip install standardwebhooks`, the secret in SECRET, and a port as its argument.
"""

import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

webhook = Webhook(os.environ["SECRET"])
seen = set()  # An event can come twice. A real link keeps these ids in its database.


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            event = webhook.verify(body, dict(self.headers))  # It also refuses an old timestamp.
        except WebhookVerificationError:
            return self.send_error(401)
        data = event["data"]
        if data["id"] not in seen and "start" in data:
            # Store the event before you answer, since duebell does not post it again after a 2xx.
            print(data["appointment"], data["start"], event["type"], flush=True)
        seen.add(data["id"])
        self.send_response(204)
        return self.end_headers()

    def log_message(self, *_):
        pass


with HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler) as server:
    print(f"Listening on port {server.server_port}. Ctrl-C stops it.", flush=True)
    server.serve_forever()
