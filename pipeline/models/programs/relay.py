"""What a program starts as its MCP server: a script that joins its own streams to planlock's socket."""

import os
import socket
import sys
import threading

_CHUNK = 1 << 16


def main(address: str) -> None:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)

    def forward() -> None:
        while chunk := os.read(0, _CHUNK):
            connection.sendall(chunk)
        connection.shutdown(socket.SHUT_RDWR)

    threading.Thread(target=forward, daemon=True).start()
    while chunk := connection.recv(_CHUNK):
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(sys.argv[1])
