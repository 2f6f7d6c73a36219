"""Request bodies and their validation. Stored values have separate types, so stricter validation cannot reject them."""
