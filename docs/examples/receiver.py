"""Receives Forebay's callbacks. Usage: CALLBACK_SECRET=... python3 receiver.py PORT"""

import base64
import hmac
import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

SECRET = os.environ["CALLBACK_SECRET"]
KEY = base64.b64decode(SECRET[6:]) if SECRET.startswith("whsec_") else SECRET.encode()
seen: set[str] = set()  # a real receiver keeps these in its database


def is_authentic(delivery: str, timestamp: str, signature: str, body: bytes) -> bool:
    digest = hmac.digest(KEY, f"{delivery}.{timestamp}.".encode() + body, "sha256")
    matches = hmac.compare_digest(b"v1," + base64.b64encode(digest), signature.encode())
    return matches and abs(time.time() - int(timestamp)) < 300


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", "0")))
        delivery, timestamp, signature = (
            self.headers.get(f"webhook-{n}", "") for n in ("id", "timestamp", "signature")
        )
        authentic = is_authentic(delivery, timestamp, signature, body)
        if authentic and delivery not in seen:
            job = json.loads(body)
            print(job["id"], job["status"], job["result_json"], flush=True)
            seen.add(delivery)
        self.send_response(204 if authentic else 401)
        self.end_headers()


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
