"""Listens on ports in the sandbox's own network, hands the sockets to planlock, and becomes the real command."""

import os
import socket
import sys

if __name__ == "__main__":
    address, ports, *command = sys.argv[1:]
    listeners = [socket.create_server(("127.0.0.1", int(port))) for port in ports.split(",")]
    with socket.socket(socket.AF_UNIX) as planlock:
        planlock.connect(address)
        socket.send_fds(planlock, [b"."], [listener.fileno() for listener in listeners])
    os.execvp(command[0], command)
