"""Keys for a bucket whose URL has none, from where AWS's own tools look: variables, a profile, and then a role."""

import os
import threading

import urllib3
from minio import credentials

from omnimotion_motion.errors import OmniMotionError, UnavailableError

_NO_KEYS = "OMNIMOTION_STORAGE_URL has no keys, and neither AWS_ACCESS_KEY_ID, an AWS profile nor an IAM role gives any"
_CONTAINER_URIS = ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI")


def _role_providers() -> list[credentials.Provider]:
    """The library takes one endpoint for three kinds of role, where AWS has a variable for each."""
    if os.environ.get("AWS_WEB_IDENTITY_TOKEN_FILE"):
        endpoint = os.environ.get("AWS_ENDPOINT_URL_STS")
    elif any(map(os.environ.get, _CONTAINER_URIS)):
        endpoint = None
    elif os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true":
        return []
    else:
        endpoint = os.environ.get("AWS_EC2_METADATA_SERVICE_ENDPOINT", "").rstrip("/")
    # The library's own client has no time-out, and on a machine with no role, nothing may ever answer.
    retries = urllib3.Retry(1, allowed_methods=None, status_forcelist=[500, 502, 503, 504])
    client = urllib3.PoolManager(retries=retries, timeout=urllib3.Timeout(connect=2, read=10))
    return [credentials.IamAwsProvider(custom_endpoint=endpoint or None, http_client=client)]


class AmbientCredentials(credentials.Provider):
    """A role's keys are fetched again before they expire."""

    def __init__(self) -> None:
        providers = [credentials.EnvAWSProvider(), credentials.AWSConfigProvider(), *_role_providers()]
        self._chain = credentials.ChainedProvider(providers)
        self._fetching = threading.Lock()

    def retrieve(self) -> credentials.Credentials:
        # The causes are dropped, since they quote a URL that may hold the role's token.
        try:
            with self._fetching:
                return self._chain.retrieve()
        except urllib3.exceptions.HTTPError:
            raise UnavailableError(f"{_NO_KEYS}: the service for roles does not answer") from None
        except ValueError:
            raise OmniMotionError(_NO_KEYS) from None
