"""An S3 bucket. A host project's AWS_ settings give the connection and the encryption, and nothing else.

The others are usually meant for public media files: ACLs, grants, tags, cache headers and domains.
"""

from typing import IO, Any

from botocore.exceptions import ClientError
from storages.backends.s3 import S3Storage
from storages.utils import safe_join

_REQUEST_PARAMETERS = ("ExpectedBucketOwner", "RequestPayer")
_READ_PARAMETERS = (*_REQUEST_PARAMETERS, "SSECustomerAlgorithm", "SSECustomerKey", "SSECustomerKeyMD5")
_WRITE_PARAMETERS = (
    *_READ_PARAMETERS,
    "ServerSideEncryption",
    "SSEKMSKeyId",
    "SSEKMSEncryptionContext",
    "BucketKeyEnabled",
)
# It grants nothing to a third party, a bucket with ACLs disabled accepts it, and cross-account policies may require it.
_OWNER_ACL = "bucket-owner-full-control"


class S3Store:
    def __init__(self, options: dict[str, Any]) -> None:
        self._storage = S3Storage(**options)
        self.url = f"s3://{self._storage.bucket_name}/{self._storage.location}"
        self._host_acl = self._storage.object_parameters.get("ACL", self._storage.default_acl)

    @property
    def _client(self) -> Any:
        return self._storage.connection.meta.client

    @property
    def has_public_host_settings(self) -> bool:
        has_grants = any(name.startswith("Grant") for name in self._storage.object_parameters)
        return has_grants or self._host_acl not in (None, "", "private", _OWNER_ACL)

    def save(self, path: str, content: IO[bytes]) -> None:
        # Not a multipart upload, whose parts would outlive a crash and which no deletion finds. The limit is 5 GB.
        self._client.put_object(
            **self._build_parameters(path, _WRITE_PARAMETERS),
            **({"ACL": _OWNER_ACL} if self._host_acl == _OWNER_ACL else {}),
            Body=content,
            ContentType="application/octet-stream",
            CacheControl="private, no-store",
        )

    def open(self, path: str, size: int) -> IO[bytes]:
        try:
            return self._client.get_object(**self._build_parameters(path, _READ_PARAMETERS))["Body"]
        except self._client.exceptions.NoSuchKey:
            raise FileNotFoundError(f"{self.url} has no object {path}.") from None

    def make_private(self, path: str) -> bool:
        """Returns False if the bucket has no such object."""
        try:
            self._client.put_object_acl(**self._build_parameters(path), ACL="private")
        except ClientError as error:
            if (code := error.response["Error"]["Code"]) == "NoSuchKey":
                return False
            if code != "AccessControlListNotSupported":  # With ACLs disabled, the stored one has no effect.
                raise OSError(f"{code} when removing a public ACL in {self.url}. Allow s3:PutObjectAcl") from error
        return True

    def delete(self, path: str) -> None:
        try:
            self._delete_versions(self._build_parameters(path))
        except ClientError as error:
            raise OSError(
                f"{str(error).rstrip('.')}. Check for an object lock in {self.url}, and for the permissions "
                "s3:DeleteObject, s3:DeleteObjectVersion and s3:ListBucketVersions"
            ) from error

    def _delete_versions(self, parameters: dict[str, Any]) -> None:
        """A bucket that was never versioned needs only s3:DeleteObject. In any other, it adds a delete marker."""
        try:
            version_ids = self._list_version_ids(parameters)
        except ClientError:
            if self._client.delete_object(**parameters).get("DeleteMarker"):
                raise
            return
        if version_ids == ["null"]:
            has_marker = self._client.delete_object(**parameters).get("DeleteMarker")
            version_ids = self._list_version_ids(parameters) if has_marker else []
        for version_id in version_ids:
            self._client.delete_object(**parameters, VersionId=version_id)

    def _list_version_ids(self, parameters: dict[str, Any]) -> list[str]:
        """Delete markers come last, so that a failure never makes an older version current again."""
        query = dict(parameters)
        key = query.pop("Key")
        pages = list(self._client.get_paginator("list_object_versions").paginate(**query, Prefix=key))
        entries = (entry for kind in ("Versions", "DeleteMarkers") for page in pages for entry in page.get(kind, ()))
        return [entry["VersionId"] for entry in entries if entry["Key"] == key]

    def _build_parameters(self, path: str, inherited_names: tuple[str, ...] = _REQUEST_PARAMETERS) -> dict[str, Any]:
        inherited = {name: value for name, value in self._storage.object_parameters.items() if name in inherited_names}
        return {"Bucket": self._storage.bucket_name, "Key": safe_join(self._storage.location, path), **inherited}
