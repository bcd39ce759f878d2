"""The use cases, which know nothing of how a request arrived."""
