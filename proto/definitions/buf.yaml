version: v2
lint:
  use: [STANDARD, COMMENTS]
  ignore_only:
    # A request file, a line of a batch and a call are one message.
    RPC_REQUEST_STANDARD_NAME: [omnimotion/v1/gateway.proto]
    RPC_RESPONSE_STANDARD_NAME: [omnimotion/v1/gateway.proto]
    RPC_REQUEST_RESPONSE_UNIQUE: [omnimotion/v1/gateway.proto]
breaking:
  use: [FILE]
