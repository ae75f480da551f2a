"""One end of a short MPTCP transfer, for the network namespaces that kernel.rs makes.

The server also listens on its namespace's links. For each TCP segment it prints the
sender, the client's port and the option bytes.
"""

import contextlib
import socket
import sys
import time

SERVER = ("192.0.2.1", 5000)
SERVER_PORTS = (5000, 5001)
ROUNDS = 10
ETH_P_ALL, ETH_P_IP = 0x0003, 0x0800

socket.setdefaulttimeout(10)


def mptcp():
    return socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_MPTCP)


def client():
    with mptcp() as connection:
        connection.connect(SERVER)
        # Slow enough for the kernel to announce addresses and join them.
        for _ in range(ROUNDS):
            connection.sendall(b"x")
            connection.recv(1)
            time.sleep(0.05)


def server():
    tap = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(ETH_P_ALL))
    with mptcp() as listener:
        listener.bind(("", SERVER[1]))
        listener.listen()
        print("ready", flush=True)
        with listener.accept()[0] as connection:
            while connection.recv(1):
                connection.sendall(b"y")
    tap.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        while True:
            packet, (_, protocol, *_) = tap.recvfrom(2048)
            if protocol == ETH_P_IP and packet[9] == socket.IPPROTO_TCP:
                show(packet[4 * (packet[0] & 0xF) :])


def show(segment):
    source, target = (int.from_bytes(segment[i : i + 2], "big") for i in (0, 2))
    sender, port = ("server", target) if source in SERVER_PORTS else ("client", source)
    print(sender, port, segment[20 : 4 * (segment[12] >> 4)].hex())


{"client": client, "server": server}[sys.argv[1]]()
