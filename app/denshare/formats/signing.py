"""Ed25519 signatures. A key or a signature is written in hexadecimal digits."""

from typing import Annotated

from pydantic import StringConstraints

from denshare.formats.document import Document

PublicKey = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]


class Signature(Document):
    key: PublicKey
    value: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{128}$")]

    @classmethod
    def of(cls, message: bytes, secret: bytes) -> "Signature":
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        key = Ed25519PrivateKey.from_private_bytes(secret)
        return cls(key=key.public_key().public_bytes_raw().hex(), value=key.sign(message).hex())

    def holds_for(self, message: bytes) -> bool:
        from cryptography.exceptions import InvalidSignature
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

        try:
            Ed25519PublicKey.from_public_bytes(bytes.fromhex(self.key)).verify(bytes.fromhex(self.value), message)
        except InvalidSignature:
            return False
        return True
