"""Adds OAuth 2 to a FakeService. It rotates refresh tokens, and revokes the grant if one is reused."""

import threading
from urllib.parse import parse_qsl

from tests.support.fake_service import FakeResponse


class FakeOAuthProvider:
    def __init__(self, fake_service):
        self.token_url = f"{fake_service.url}/token"
        self.token_requests = []
        self.valid_access_tokens = set()
        self.refresh_token = "first-refresh-token"
        self.is_revoked = False
        self.token_lifetime_seconds = 3600
        self.release_event = None
        self._lock = threading.Lock()
        fake_service.request_handler = self._handle_request

    def _handle_request(self, request):
        if request.path != "/token":
            access_token = request.headers.get("Authorization", "")[len("Bearer ") :]
            return None if access_token in self.valid_access_tokens else FakeResponse(401)
        with self._lock:
            form = dict(parse_qsl(request.body.decode()))
            self.token_requests.append(form)
            tokens = {
                "access_token": f"access-token-{len(self.token_requests)}",
                "expires_in": self.token_lifetime_seconds,
            }
            if form["grant_type"] == "refresh_token":
                self.is_revoked |= form["refresh_token"] != self.refresh_token
                if self.is_revoked:
                    return FakeResponse(400, {"error": "invalid_grant"})
                tokens["refresh_token"] = self.refresh_token = f"rotated-token-{len(self.token_requests)}"
            self.valid_access_tokens = {tokens["access_token"]}
            return FakeResponse(body=tokens | {"token_type": "Bearer"}, hold=self.release_event)
