"""Just enough of a Docker engine for a pull and a legacy build, on the socket that it is given.

It notes each password that it is sent in the file `passwords`, and contacts nothing.
"""
import base64
import http.server
import json
import socketserver
import sys


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def reply(self, value):
        body = json.dumps(value).encode()
        self.send_response(200)
        self.send_header("Api-Version", "1.47")
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def header(self, name):
        return json.loads(base64.urlsafe_b64decode(self.headers[name] or "e30="))

    def do_GET(self):
        self.reply({"ApiVersion": "1.47", "Os": "linux", "Id": "sha256:" + "0" * 64})

    do_HEAD = do_GET

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        while self.headers["Transfer-Encoding"] == "chunked":
            size = int(self.rfile.readline(), 16)
            self.rfile.read(size + 2)
            if size == 0:
                break
        logins = [self.header("X-Registry-Auth"), *self.header("X-Registry-Config").values()]
        with open("passwords", "a") as file:
            file.writelines(login["password"] + "\n" for login in logins if "password" in login)
        self.reply({"status": "done"})


server = socketserver.ThreadingUnixStreamServer(sys.argv[1], Handler)
print("listening", file=sys.stderr, flush=True)
server.serve_forever()
