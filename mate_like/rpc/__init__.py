"""Any simulator behind gRPC: the protocol, its client and its server."""
