"""The HTTP service: one router per role, and what guards them."""
