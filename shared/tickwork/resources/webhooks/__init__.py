"""A schedule's webhook, and its deliveries."""
