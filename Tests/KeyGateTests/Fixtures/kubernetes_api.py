"""A Kubernetes API server with one namespace. It takes the token in the file `token`, or client.crt."""

import http.server
import json
import ssl
import sys

NAMESPACES = {"name": "namespaces", "kind": "Namespace", "namespaced": False, "verbs": ["list"]}
ANSWERS = {
    "/api": {"kind": "APIVersions", "versions": ["v1"]},
    "/apis": {"kind": "APIGroupList", "groups": []},
    "/api/v1": {"kind": "APIResourceList", "groupVersion": "v1", "resources": [NAMESPACES]},
    "/api/v1/namespaces": {"kind": "NamespaceList", "apiVersion": "v1", "items": [{"metadata": {"name": "shop"}}]},
}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        with open("token") as file:
            is_known = self.headers["Authorization"] == "Bearer " + file.read() or self.connection.getpeercert()
        body = json.dumps(ANSWERS.get(self.path.split("?")[0]) if is_known else {}).encode()
        self.send_response(200 if is_known else 401)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("server.crt", "server.key")
context.load_verify_locations("client.crt")
context.verify_mode = ssl.CERT_OPTIONAL
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, "listening", file=sys.stderr, flush=True)
server.serve_forever()
