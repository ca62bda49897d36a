"""An HTTP server on loopback that keeps what is posted to it, and misbehaves as its path says."""

import collections
import http.server
import socket
import ssl
import struct
import threading
import time

from support.common import wait_for

Post = collections.namedtuple("Post", "path headers body time")


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posts.append(Post(self.path, self.headers, body, time.time()))
        behaviour = getattr(self, "on_" + self.path.split("/")[1].split("?")[0], None)
        try:
            behaviour() if behaviour else self.answer(self.server.status)
        except OSError:
            self.close_connection = True

    def do_GET(self):
        self.server.posts.append(Post("GET " + self.path, self.headers, b"", time.time()))
        self.answer(200)

    def answer(self, status, body=b"thanks", extra=""):
        self.wfile.write(f"HTTP/1.1 {status} X\r\n{extra}Content-Length: {len(body)}\r\n\r\n".encode() + body)

    def on_fail(self):
        self.answer(500, b"<b>broken</b>")

    def on_busy(self):
        self.answer(429, extra=f"Retry-After: {self.path.split('/')[2]}\r\n")

    def on_hang(self):
        self.server.closing.wait(60)

    def on_drip(self):
        for byte in b"HTTP/1.1 200 OK\r\n" + b"X-Slow: 1\r\n" * 100:
            self.wfile.write(bytes([byte]))
            self.server.closing.wait(0.1)

    def on_dripbody(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\nstart")
        self.on_hang()

    def on_reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.on_hangup()

    def on_hangup(self):
        self.close_connection = True

    def on_redirect(self):
        self.answer(302, extra="Location: /ok\r\n")

    def on_huge(self):
        self.wfile.write(f"HTTP/1.1 500 X\r\nContent-Length: {1 << 30}\r\n\r\n".encode())
        for _ in range(1024):
            self.wfile.write(b"x" * (1 << 20))

    def on_headers(self):
        self.answer(200, extra="X-Filler: 1\r\n" * 50_000)

    def on_halfhead(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Last: 1\r\n")
        self.on_hangup()

    def on_nul(self):
        self.answer(500, b"a\0b\xff")

    def on_chunked(self):
        self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201 X\r\nTransfer-Encoding: chunked\r\n\r\n")
        self.wfile.write(b"2\r\nin\r\n6\r\n parts\r\n0\r\n\r\n")

    def on_echo(self):
        self.answer(500, f"{self.path}\n{self.headers}".encode())

    def log_message(self, *_):
        pass


class Receiver(http.server.ThreadingHTTPServer):
    request_queue_size = 1024
    block_on_close = False

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.posts, self.status, self.closing = [], 200, threading.Event()
        self.scheme = "https" if tls else "http"
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def url(self, path="/ok", host="127.0.0.1"):
        return f"{self.scheme}://{host}:{self.server_port}{path}"

    def wait(self, count=1, timeout=30):
        wait_for(lambda: len(self.posts) >= count, f"{count} posts", timeout, interval=0.005)
        return self.posts

    def handle_error(self, *_):
        pass

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
