"""Authenticating and parsing webhook deliveries."""
