"""Users' JSON, and the mark that stands for a masked value."""
