import KeyGate

/// An HTTP server on this machine that wants a login. It serves the git repositories in a desk's
/// `served` folder, and answers as a container registry does.
package struct LoginServer {
  package let host: String
  private let process: Child

  /// It accepts the `user:password` that the desk's file `login` holds at the time. If there is a file
  /// `server.pem`, it speaks TLS with the key and certificate in that.
  package init(at desk: Desk) throws {
    process = try desk.launch(["env", "-u", "LD_PRELOAD", "/usr/bin/python3", "-c", Self.program])
    let err = try process.awaits("listening").err
    host = "127.0.0.1:\(err.filter(\.isNumber))"
  }

  private static let program = #"""
    import base64, http.server, os, ssl, subprocess, sys
    class Handler(http.server.BaseHTTPRequestHandler):
        def log_message(self, *_): pass
        def reply(self, status, head, body):
            self.send_response(status)
            for line in head.splitlines(): self.send_header(*line.split(': ', 1))
            self.send_header('Content-Length', len(body))
            self.end_headers()
            self.wfile.write(body)
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get('Content-Length', 0)))
            if self.headers['Authorization'] != 'Basic ' + base64.b64encode(open('login', 'rb').read()).decode():
                return self.reply(401, 'WWW-Authenticate: Basic realm="test"', b'')
            if self.path.startswith('/v2/'): return self.reply(200 if self.path == '/v2/' else 404, '', b'{}')
            path, _, query = self.path.partition('?')
            variables = dict(os.environ, GIT_PROJECT_ROOT='served', GIT_HTTP_EXPORT_ALL='1', REMOTE_USER='user',
                PATH_INFO=path, QUERY_STRING=query, REQUEST_METHOD=self.command,
                CONTENT_TYPE=self.headers.get('Content-Type', ''))
            output = subprocess.run(['git', 'http-backend'], input=body, env=variables, capture_output=True).stdout
            head, _, body = output.partition(b'\r\n\r\n')
            self.reply(200, head.decode(), body)
        do_POST = do_HEAD = do_GET
    server = http.server.HTTPServer(('127.0.0.1', 0), Handler)
    if os.path.exists('server.pem'):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain('server.pem')
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    print(server.server_port, 'listening', file=sys.stderr, flush=True)
    server.serve_forever()
    """#
}

extension Desk {
  /// Makes the repository `work`, whose remote is on `server`, with KeyGate as git's helper.
  package func makeRepository(on server: LoginServer) throws {
    environment["GIT_TERMINAL_PROMPT"] = "0"
    environment["GIT_CONFIG_NOSYSTEM"] = "1"
    let outcome = try shell(
      """
      git config --global user.name test && git config --global user.email test@keygate.invalid &&
      git config --global credential.helper keygate && git init -q --bare served/r.git && git init -q work &&
      git -C work remote add origin http://\(server.host)/r.git
      """)
    guard outcome.status == 0 else { throw RigError(description: outcome.description) }
  }

  /// Commits, and pushes that.
  package static let gitPush =
    "git -C work commit -q --allow-empty -m change && git -C work push -q origin HEAD"
}
