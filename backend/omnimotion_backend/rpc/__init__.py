"""What the gRPC services and their clients share."""
