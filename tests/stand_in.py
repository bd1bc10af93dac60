"""A stand-in for a Unity build. It sends the requests in a file, and writes down the answers."""

import os
import pickle
import sys
import time

import grpc

script, port = sys.argv[1], sys.argv[sys.argv.index("--mlagents-port") + 1]
with open(script, "rb") as file:
    requests, repeats = pickle.load(file)
print("started with", *sys.argv[2:], flush=True)
with (
    grpc.insecure_channel(f"localhost:{port}") as channel,
    open(f"{script}.answers", "ab", 0) as log,
):
    exchange = channel.unary_unary("/communicator_objects.UnityToExternalProto/Exchange")
    for request in requests:
        if request == "crash":
            os._exit(3)
        if request == "hang":
            time.sleep(600)
        answer = exchange(request)
        pickle.dump(answer, log)
    while repeats and answer != b"\n\x03\x08\x90\x03":  # a header with status 400
        answer = exchange(request)
